CREATE TABLE customers (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    token TEXT NOT NULL,
    email TEXT NOT NULL,
    tier TEXT NOT NULL,
    country TEXT NOT NULL,
    currency TEXT NOT NULL,
    vat_id TEXT
);
CREATE INDEX customers_by_token ON customers (token);

CREATE TABLE addresses (
    customer_id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    street TEXT NOT NULL,
    unit TEXT,
    company TEXT,
    city TEXT NOT NULL,
    region TEXT,
    postcode TEXT,
    country TEXT NOT NULL,
    phone TEXT NOT NULL,
    label TEXT,
    updated_at TEXT NOT NULL
);
CREATE INDEX addresses_by_time ON addresses (updated_at);
