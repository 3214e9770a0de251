CREATE TABLE journal (
    id TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    event TEXT,
    entry TEXT NOT NULL,
    posted_at INTEGER NOT NULL
);
CREATE INDEX journal_by_account ON journal (account_id, posted_at);
CREATE INDEX journal_by_time ON journal (posted_at);
