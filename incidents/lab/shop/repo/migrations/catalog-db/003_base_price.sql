ALTER TABLE products RENAME COLUMN price TO base_price;
