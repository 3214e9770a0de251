CREATE TABLE stock (
    warehouse TEXT NOT NULL,
    sku TEXT NOT NULL,
    level INTEGER NOT NULL,
    PRIMARY KEY (warehouse, sku)
);

CREATE TABLE reservations (
    order_id TEXT NOT NULL,
    sku TEXT NOT NULL,
    warehouse TEXT NOT NULL,
    units INTEGER NOT NULL,
    made_at TEXT NOT NULL,
    PRIMARY KEY (order_id, sku)
);
CREATE INDEX reservations_by_time ON reservations (made_at);
