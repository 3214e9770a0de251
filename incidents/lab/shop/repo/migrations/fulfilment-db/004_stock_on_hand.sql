ALTER TABLE stock RENAME COLUMN level TO on_hand;
