CREATE TABLE past_exchange_rates (
    currency TEXT NOT NULL,
    quarter TEXT NOT NULL,
    rate_micros INTEGER NOT NULL,
    PRIMARY KEY (currency, quarter)
);
