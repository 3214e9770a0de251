-- The data warehouse replaces these rows every week.
CREATE TABLE daily_sales (
    sku TEXT NOT NULL,
    tenant TEXT NOT NULL,
    age_days INTEGER NOT NULL,
    sold INTEGER NOT NULL,
    returned INTEGER NOT NULL,
    PRIMARY KEY (sku, tenant, age_days)
) WITHOUT ROWID;
