ALTER TABLE customers RENAME COLUMN tier TO plan;
