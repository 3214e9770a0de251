ALTER TABLE subscriptions RENAME COLUMN qty TO seats;
