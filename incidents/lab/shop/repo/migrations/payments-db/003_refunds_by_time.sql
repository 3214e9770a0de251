CREATE INDEX refunds_by_time ON refunds (made_at);
