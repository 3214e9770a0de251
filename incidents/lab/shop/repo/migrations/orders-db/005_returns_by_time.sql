CREATE INDEX returns_by_time ON returns (opened_at);
