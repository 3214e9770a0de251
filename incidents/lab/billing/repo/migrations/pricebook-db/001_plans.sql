CREATE TABLE plans (
    tenant TEXT NOT NULL,
    code TEXT NOT NULL,
    position INTEGER NOT NULL,
    base_cents INTEGER NOT NULL,
    seat_cents INTEGER NOT NULL,
    included_seats INTEGER NOT NULL,
    min_seats INTEGER NOT NULL,
    PRIMARY KEY (tenant, code)
);

-- Major units of the currency for one US dollar, in millionths. Finance fixes them for a quarter.
CREATE TABLE exchange_rates (
    currency TEXT PRIMARY KEY,
    rate_micros INTEGER NOT NULL
);

-- unit_micros is in millionths of a US cent.
CREATE TABLE meter_tiers (
    plan TEXT NOT NULL,
    meter TEXT NOT NULL,
    position INTEGER NOT NULL,
    up_to INTEGER,
    unit_micros INTEGER NOT NULL,
    PRIMARY KEY (plan, meter, position)
);
