CREATE TABLE contacts (
    account_id TEXT NOT NULL,
    email TEXT NOT NULL,
    purpose TEXT NOT NULL,
    PRIMARY KEY (account_id, email)
);
