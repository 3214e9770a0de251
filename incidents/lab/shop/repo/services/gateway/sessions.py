"""Signing in. A token is good for one shop only."""

from kit import Context, Json, Request
from shared.checks import require
from shared.money import EXCHANGE_RATES

from services.gateway.clients import Client, parse_client


async def sign_in(ctx: Context, request: Request) -> Client:
    """Sets the headers that `shared.shopper` reads, and returns the calling app."""
    client = parse_client(request.headers.get("x-client", "web-5.2"))
    tenant = tenant_of(request.headers, client)
    profile = await load_profile(ctx, tenant, token_of(request.headers, client))
    ctx.headers["x-tenant"] = tenant
    ctx.headers["x-customer"] = profile["id"]
    ctx.headers["x-plan"] = profile["plan"]
    ctx.headers["x-country"] = profile["country"]
    ctx.headers["x-currency"] = chosen_currency(request.headers, profile)
    note_request(ctx, profile["id"], request)
    return client


def tenant_of(headers: dict[str, str], client: Client) -> str:
    """Browsers are on the shop's own host. Apps and partners name the shop in a header."""
    if client.platform == "web":
        return headers.get("host", "").split(".")[0]
    return headers.get("x-shop", "").lower()


def token_of(headers: dict[str, str], client: Client) -> str:
    if client.platform == "partner":
        token = headers.get("x-api-key", "")
    else:
        token = headers.get("authorization", "").removeprefix("Bearer ")
    require(token, "not_signed_in", 401)
    return token


def chosen_currency(headers: dict[str, str], profile: Json) -> str:
    """The currency picked in the shop's menu, or else that of the account."""
    currency = headers.get("x-display-currency") or str(profile["currency"])
    currency = currency.upper()
    require(currency.upper() in EXCHANGE_RATES, "unknown_currency", 400)
    return currency


async def load_profile(ctx: Context, tenant: str, token: str) -> Json:
    key = f"session:{tenant}:{token}"
    profile: Json | None = await ctx.cache.get(key)
    if profile is None:
        profile = await ctx.call("accounts", "POST", "/sessions/verify", {"tenant": tenant, "token": token})
        await ctx.cache.set(key, profile, ctx.setting("sessions.cache_seconds"))
    return profile


def note_request(ctx: Context, customer_id: str, request: Request) -> None:
    """Counts requests that a customer repeats, which mostly means a double click or a stuck screen."""
    recent = ctx.memory.setdefault("recent_requests", {})
    key = f"{customer_id}:{request.method}:{request.path}"
    if key in recent:
        ctx.metrics.count("repeated_requests_total", method=request.method)
    recent[key] = {"at": ctx.now.timestamp(), "query": dict(request.query)}
    while len(recent) > ctx.setting("sessions.recent_requests"):
        del recent[next(iter(recent))]
