CREATE TABLE inbox (
    customer_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    reference TEXT NOT NULL,
    subject TEXT NOT NULL,
    body TEXT NOT NULL,
    sent_at TEXT NOT NULL,
    PRIMARY KEY (customer_id, kind, reference)
);
CREATE INDEX inbox_by_time ON inbox (sent_at);
