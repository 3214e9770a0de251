ALTER TABLE invoices RENAME COLUMN due TO due_on;
