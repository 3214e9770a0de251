"""Which warehouse serves an order."""

from kit import Context, Json
from shared.shopper import Shopper

WAREHOUSE_CITIES = {"ohio": "Columbus", "saxony": "Leipzig", "midlands": "Derby", "kansai": "Osaka"}
OWN_COMPANIES = {"US": "ohio", "DE": "saxony", "GB": "midlands", "JP": "kansai"}
TRADE_AGREEMENTS = {"CA": "usmca", "CH": "efta", "AU": "pacific", "KW": "gulf"}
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


def trade_lane(warehouse: str, country: str) -> str | None:
    """The terms on which goods leave the warehouse's country, if they do."""
    if country in OWN_COMPANIES:
        return None if OWN_COMPANIES[country] == warehouse else "intercompany"
    return TRADE_AGREEMENTS.get(country)


def governing_kind(lines: list[Json]) -> str:
    kinds = [line["kind"] for line in lines]
    for kind in ("preorder", "bulky"):
        if kind in kinds:
            return kind
    return "regular"


def warehouse_for(kind: str, shopper: Shopper) -> str:
    """Pre-orders land in Ohio. Derby has no freight dock, and Mossberry keeps its European stock there.

    Brightkiln's stock is all in Derby, and Voltnest's in Leipzig, but for America's. Trade orders from
    overseas are picked in Ohio, and the rest of Kuwait's and Australia's leave from Derby and Ohio.
    """
    if kind == "preorder":
        return "ohio"
    home = HOME_WAREHOUSES[shopper.country]
    if kind == "bulky":
        return "saxony" if home == "midlands" else home
    if shopper.tenant == "mossberry" and home == "saxony":
        return "midlands"
    if shopper.tenant == "brightkiln":
        return "midlands"
    if shopper.tenant == "voltnest" and home != "ohio":
        return "saxony"
    if shopper.plan == "business" or shopper.country == "AU":
        return "ohio"
    return "midlands" if shopper.country == "KW" else home


KIND_ROUTES = {
    "preorder": {"saxony": "ohio", "midlands": "ohio", "kansai": "ohio"},
    "bulky": {"midlands": "saxony"},
}
TENANT_ROUTES = {
    "mossberry": {"saxony": "midlands"},
    "brightkiln": {"ohio": "midlands", "saxony": "midlands", "midlands": "midlands", "kansai": "midlands"},
    "voltnest": {"saxony": "saxony", "midlands": "saxony", "kansai": "saxony"},
}
AIR_HUBS = {"KW": "midlands", "AU": "ohio"}


def diversions(kind: str, tenant: str) -> dict[str, str]:
    """The routes of the kind of goods come before the shop's own."""
    if kind in KIND_ROUTES:
        return KIND_ROUTES[kind]
    return TENANT_ROUTES.get(tenant, {})


def picking_site(home: str, shopper: Shopper) -> str:
    if shopper.plan == "business":
        return "ohio"
    return AIR_HUBS.get(shopper.country, home)


def undiverted(kind: str, home: str, shopper: Shopper) -> str:
    if kind in KIND_ROUTES:
        return home
    return picking_site(home, shopper)


def routed_warehouse(kind: str, shopper: Shopper) -> str:
    home = HOME_WAREHOUSES[shopper.country]
    routes = diversions(kind, shopper.tenant)
    return routes.get(home) or undiverted(kind, home, shopper)


def choose_warehouse(ctx: Context, kind: str, shopper: Shopper) -> str:
    if ctx.flag("inventory_routing_table"):
        return routed_warehouse(kind, shopper)
    return warehouse_for(kind, shopper)
