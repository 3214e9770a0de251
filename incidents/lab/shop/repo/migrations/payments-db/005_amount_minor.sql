ALTER TABLE payments RENAME COLUMN amount TO amount_minor;
