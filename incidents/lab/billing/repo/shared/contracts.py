"""What we agreed with each tenant. Finance signs off every change here."""

from typing import NamedTuple


class Terms(NamedTuple):
    trading_name: str
    invoice_prefix: str
    net_days: int = 14
    trial_days: int = 0
    annual_discount: int = 1500
    late_fee: int = 0
    refunds_unused_time: bool = True
    prices_include_tax: bool = False
    prints_in_capitals: bool = False
    storage_block_mb: int = 1


TERMS = {
    "fernhost": Terms("Fernhost", "FH"),
    "inkloom": Terms("Inkloom Studio", "INK", trial_days=14, annual_discount=2000, storage_block_mb=100),
    "pelagio": Terms("Pelagio Data", "PEL", net_days=30, late_fee=150),
    "brightkiln": Terms("Brightkiln CI", "BK", net_days=7, refunds_unused_time=False, storage_block_mb=500),
    "osterwave": Terms(
        "Osterwave", "OW", prices_include_tax=True, prints_in_capitals=True, storage_block_mb=100
    ),
    "marrowlabs": Terms("Marrow Laboratories International", "ML", net_days=45, annual_discount=1000),
}


def terms_of(tenant: str) -> Terms:
    return TERMS[tenant]
