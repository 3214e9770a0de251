CREATE TABLE accounts (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    email TEXT NOT NULL,
    country TEXT NOT NULL,
    region TEXT,
    currency TEXT NOT NULL,
    tax_status TEXT,
    tax_id TEXT,
    segment TEXT NOT NULL,
    line TEXT,
    city TEXT,
    postal_code TEXT,
    address_block TEXT,
    updated_at INTEGER NOT NULL
);
CREATE INDEX accounts_by_update ON accounts (updated_at);
