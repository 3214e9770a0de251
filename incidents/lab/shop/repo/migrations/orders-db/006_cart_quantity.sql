ALTER TABLE cart_items RENAME COLUMN qty TO quantity;
