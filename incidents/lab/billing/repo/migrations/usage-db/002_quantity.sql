ALTER TABLE usage_events RENAME COLUMN qty TO quantity;
