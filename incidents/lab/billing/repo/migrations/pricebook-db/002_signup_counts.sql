CREATE TABLE signup_counts (
    tenant TEXT NOT NULL,
    currency TEXT NOT NULL,
    plan TEXT NOT NULL,
    months_ago INTEGER NOT NULL,
    signups INTEGER NOT NULL
);
