from services.inventory.warehouses import can_supply, warehouse_for

from tests.samples import SHOPPER


def test_american_orders_ship_from_ohio():
    assert warehouse_for("regular", SHOPPER) == "ohio"


def test_more_than_we_have_cannot_be_supplied():
    assert not can_supply(2, 3, "regular")
