CREATE TABLE cart_items (
    customer_id TEXT NOT NULL,
    sku TEXT NOT NULL,
    qty INTEGER NOT NULL,
    updated_at TEXT NOT NULL,
    PRIMARY KEY (customer_id, sku)
);
CREATE INDEX cart_items_by_time ON cart_items (updated_at);
