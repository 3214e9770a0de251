CREATE TABLE shipments (
    order_id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    state TEXT NOT NULL,
    facts TEXT NOT NULL,
    tracking TEXT NOT NULL,
    booked_at TEXT NOT NULL
);
CREATE INDEX shipments_by_state ON shipments (state, booked_at);
