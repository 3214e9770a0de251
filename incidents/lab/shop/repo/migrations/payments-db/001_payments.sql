CREATE TABLE payments (
    order_id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    country TEXT NOT NULL,
    currency TEXT NOT NULL,
    method TEXT NOT NULL,
    amount INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    refund_plan TEXT,
    settled INTEGER NOT NULL,
    made_at TEXT NOT NULL
);
CREATE INDEX payments_by_settlement ON payments (settled, made_at);

CREATE TABLE refunds (
    order_id TEXT NOT NULL,
    reference TEXT NOT NULL,
    amount INTEGER NOT NULL,
    made_at TEXT NOT NULL,
    PRIMARY KEY (order_id, reference)
);
