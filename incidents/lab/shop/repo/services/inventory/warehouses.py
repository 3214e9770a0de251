"""Which warehouse serves an order."""

from kit import Context, Json
from shared.shopper import Shopper

WAREHOUSE_CITIES = {"ohio": "Columbus", "saxony": "Leipzig", "midlands": "Derby", "kansai": "Osaka"}
HOME_WAREHOUSES = {
    "US": "ohio",
    "CA": "ohio",
    "GB": "midlands",
    "DE": "saxony",
    "CH": "saxony",
    "KW": "saxony",
    "JP": "kansai",
    "AU": "kansai",
}


def is_stocked(kind: str) -> bool:
    return kind != "digital"


def can_supply(on_hand: int, wanted: int, kind: str) -> bool:
    """A pre-order is sold before any of it has come in."""
    if kind == "preorder":
        return True
    return on_hand >= wanted


def governing_kind(lines: list[Json]) -> str:
    kinds = [line["kind"] for line in lines]
    for kind in ("preorder", "bulky"):
        if kind in kinds:
            return kind
    return "regular"


def warehouse_for(kind: str, shopper: Shopper) -> str:
    """Pre-orders land in Ohio. Derby has no freight dock, and Mossberry keeps its European stock there."""
    if kind == "preorder":
        return "ohio"
    home = HOME_WAREHOUSES[shopper.country]
    if kind == "bulky":
        return "saxony" if home == "midlands" else home
    if shopper.tenant == "mossberry" and home == "saxony":
        return "midlands"
    return home


KIND_ROUTES = {
    "preorder": {"saxony": "ohio", "midlands": "ohio", "kansai": "ohio"},
    "bulky": {"midlands": "saxony"},
}
TENANT_ROUTES = {"mossberry": {"saxony": "midlands"}}


def diversions(kind: str, tenant: str) -> dict[str, str]:
    """The routes of the kind of goods come before the shop's own."""
    if kind in KIND_ROUTES:
        return KIND_ROUTES[kind]
    return TENANT_ROUTES.get(tenant, {})


def routed_warehouse(kind: str, shopper: Shopper) -> str:
    home = HOME_WAREHOUSES[shopper.country]
    routes = diversions(kind, shopper.tenant)
    return routes.get(home, home)


def choose_warehouse(ctx: Context, kind: str, shopper: Shopper) -> str:
    if ctx.flag("inventory_routing_table"):
        return routed_warehouse(kind, shopper)
    return warehouse_for(kind, shopper)
