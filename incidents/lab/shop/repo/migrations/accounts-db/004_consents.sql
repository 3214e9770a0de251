CREATE TABLE consents (
    customer_id TEXT NOT NULL,
    channel TEXT NOT NULL,
    given_at TEXT NOT NULL,
    PRIMARY KEY (customer_id, channel)
);
