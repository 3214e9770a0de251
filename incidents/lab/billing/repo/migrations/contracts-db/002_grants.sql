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
CREATE INDEX grants_by_plan ON grants (plan);

-- Tenants suspend an account for abuse, and lift that later.
CREATE TABLE suspensions (
    account_id TEXT NOT NULL,
    suspended_at INTEGER NOT NULL,
    lifted INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX suspensions_by_account ON suspensions (account_id);
