CREATE TABLE returns (
    order_id TEXT NOT NULL,
    sku TEXT NOT NULL,
    quantity INTEGER NOT NULL,
    reason TEXT NOT NULL,
    opened_at TEXT NOT NULL,
    PRIMARY KEY (order_id, sku)
);
CREATE INDEX returns_by_reason ON returns (reason);
