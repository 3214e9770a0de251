DROP INDEX returns_by_reason;
