CREATE TABLE invoices (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    number TEXT NOT NULL,
    status TEXT NOT NULL,
    currency TEXT NOT NULL,
    total INTEGER NOT NULL,
    tax INTEGER NOT NULL,
    issued_at INTEGER NOT NULL,
    due TEXT NOT NULL,
    facts TEXT,
    document TEXT
);
CREATE INDEX invoices_by_account ON invoices (account_id, issued_at, id);
CREATE INDEX invoices_by_issue ON invoices (issued_at);

CREATE TABLE purchase_orders (
    invoice_id TEXT PRIMARY KEY,
    reference TEXT NOT NULL
);

CREATE TABLE coupons (
    tenant TEXT NOT NULL,
    code TEXT NOT NULL,
    percent_bps INTEGER,
    fixed_units INTEGER,
    expires_at INTEGER,
    PRIMARY KEY (tenant, code)
);

CREATE TABLE credit_balances (
    account_id TEXT PRIMARY KEY,
    amount INTEGER NOT NULL CHECK (amount >= 0)
);
