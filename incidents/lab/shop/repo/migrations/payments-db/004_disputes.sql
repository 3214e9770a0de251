CREATE TABLE disputes (
    order_id TEXT PRIMARY KEY,
    reason TEXT NOT NULL,
    amount INTEGER NOT NULL,
    raised_at TEXT NOT NULL
);
