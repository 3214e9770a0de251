CREATE TABLE points (
    customer_id TEXT NOT NULL,
    order_id TEXT NOT NULL,
    points INTEGER NOT NULL,
    earned_at TEXT NOT NULL,
    PRIMARY KEY (customer_id, order_id)
);

CREATE TABLE statements (
    customer_id TEXT PRIMARY KEY,
    document TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE INDEX statements_by_time ON statements (updated_at);
