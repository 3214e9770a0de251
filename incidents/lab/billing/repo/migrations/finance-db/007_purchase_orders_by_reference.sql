CREATE INDEX purchase_orders_by_reference ON purchase_orders (reference);
