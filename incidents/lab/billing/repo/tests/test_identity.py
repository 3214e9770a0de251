from services.identity.addresses import address_block, checked_postal_code, tidy_tax_id
from services.identity.roles import scopes_of


def test_owner_can_pay():
    assert "payments:write" in scopes_of("owner", "fernhost")


def test_developer_cannot_pay():
    assert "payments:write" not in scopes_of("developer", "fernhost")


def test_zip_code_is_kept():
    assert checked_postal_code("12545", "US") == "12545"


def test_missing_tax_id():
    assert tidy_tax_id(None) is None


def test_american_address():
    account = {
        "name": "A",
        "line": "1 Main St",
        "city": "Troy",
        "region": "NY",
        "postal_code": "12180",
        "country": "US",
        "tax_id": None,
    }
    assert address_block(account)["lines"] == ["A", "1 Main St", "Troy, NY 12180"]
