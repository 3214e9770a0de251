ALTER TABLE payments RENAME COLUMN ref TO acquirer_ref;
