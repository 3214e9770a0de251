CREATE TABLE shipments (
    order_id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    state TEXT NOT NULL,
    facts TEXT NOT NULL,
    tracking TEXT NOT NULL,
    booked_at TEXT NOT NULL
);
CREATE INDEX shipments_by_state ON shipments (state, booked_at);

-- Parcelwing's nightly file is loaded into this.
CREATE TABLE scans (
    order_id TEXT NOT NULL,
    depot TEXT NOT NULL,
    scanned_at TEXT NOT NULL
);
CREATE INDEX scans_by_order ON scans (order_id, scanned_at);
CREATE INDEX scans_by_depot ON scans (depot);
