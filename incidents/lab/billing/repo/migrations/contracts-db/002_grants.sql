CREATE TABLE grants (
    subscription_id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    tenant TEXT NOT NULL,
    country TEXT NOT NULL,
    plan TEXT NOT NULL,
    cycle TEXT NOT NULL,
    seats INTEGER NOT NULL,
    status TEXT NOT NULL,
    period_end TEXT NOT NULL,
    document TEXT NOT NULL,
    changed_at INTEGER NOT NULL
);
CREATE INDEX grants_by_change ON grants (changed_at);
