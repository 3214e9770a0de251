CREATE TABLE disputes (
    id TEXT PRIMARY KEY,
    payment_id TEXT NOT NULL,
    reason TEXT NOT NULL,
    amount INTEGER NOT NULL,
    opened_at INTEGER NOT NULL
);
