CREATE TABLE coupons (
    tenant TEXT NOT NULL,
    code TEXT NOT NULL,
    kind TEXT NOT NULL,
    value INTEGER NOT NULL, -- basis points for a percentage, US cents for a fixed amount
    cap INTEGER,
    last_day TEXT NOT NULL,
    PRIMARY KEY (tenant, code)
);

CREATE TABLE gift_card_entries (
    customer_id TEXT NOT NULL,
    reference TEXT NOT NULL,
    cents INTEGER NOT NULL,
    PRIMARY KEY (customer_id, reference)
);

CREATE TABLE coupon_bars (
    customer_id TEXT NOT NULL,
    code TEXT NOT NULL,
    barred_at TEXT NOT NULL
);
CREATE INDEX coupon_bars_by_customer ON coupon_bars (customer_id);
