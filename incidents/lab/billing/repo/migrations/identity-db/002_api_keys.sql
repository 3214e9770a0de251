CREATE TABLE api_keys (
    secret TEXT NOT NULL,
    account_id TEXT NOT NULL,
    role TEXT NOT NULL,
    expires_at INTEGER,
    revoked INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX api_keys_lookup ON api_keys (secret);
CREATE INDEX api_keys_by_expiry ON api_keys (expires_at) WHERE revoked = 0;
