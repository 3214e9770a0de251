ALTER TABLE api_keys RENAME COLUMN secret TO token_digest;
