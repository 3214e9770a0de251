from typing import Any, cast

from shared.party import Party


def party(**changes: Any) -> Party:
    usual = {
        "account": "acct_1",
        "tenant": "fernhost",
        "country": "US",
        "region": "NY",
        "currency": "USD",
        "tax_status": "consumer",
        "tax_id": "",
        "segment": "standard",
    }
    return cast(Party, usual | changes)
