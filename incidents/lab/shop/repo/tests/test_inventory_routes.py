from services.inventory.warehouses import routed_warehouse

from tests.samples import SHOPPER


def test_ordinary_goods_are_not_diverted():
    assert routed_warehouse("regular", SHOPPER) == "ohio"
