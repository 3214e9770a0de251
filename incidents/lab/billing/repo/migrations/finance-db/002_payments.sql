CREATE TABLE payments (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    invoice TEXT NOT NULL,
    invoice_number TEXT NOT NULL,
    status TEXT NOT NULL,
    method TEXT NOT NULL,
    instrument TEXT NOT NULL,
    country TEXT NOT NULL,
    currency TEXT NOT NULL,
    amount INTEGER NOT NULL,
    surcharge INTEGER NOT NULL,
    late_fee INTEGER NOT NULL,
    value_date TEXT NOT NULL,
    ref TEXT,
    receipt TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX payments_by_creation ON payments (created_at);

CREATE TABLE refunds (
    id TEXT PRIMARY KEY,
    payment_id TEXT NOT NULL,
    amount INTEGER NOT NULL
);
CREATE INDEX refunds_by_payment ON refunds (payment_id);

CREATE TABLE dunning_cases (
    invoice TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    reminders_sent INTEGER NOT NULL,
    remind_at INTEGER
);
CREATE INDEX dunning_cases_by_reminder ON dunning_cases (remind_at);
CREATE INDEX dunning_cases_by_count ON dunning_cases (reminders_sent);
