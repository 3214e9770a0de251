CREATE TABLE usage_events (
    account_id TEXT NOT NULL,
    id TEXT NOT NULL,
    month TEXT NOT NULL,
    meter TEXT NOT NULL,
    qty INTEGER NOT NULL,
    at INTEGER NOT NULL
);
CREATE UNIQUE INDEX usage_events_once ON usage_events (account_id, month, meter, id);
CREATE INDEX usage_events_by_time ON usage_events (at);

CREATE TABLE usage_rollups (
    account_id TEXT NOT NULL,
    month TEXT NOT NULL,
    tenant TEXT NOT NULL,
    document TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (account_id, month)
);
CREATE INDEX usage_rollups_by_update ON usage_rollups (updated_at);

CREATE TABLE usage_credits (
    account_id TEXT NOT NULL,
    month TEXT NOT NULL,
    amount INTEGER NOT NULL
);
CREATE INDEX usage_credits_by_account ON usage_credits (account_id, month);
