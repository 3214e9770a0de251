"""Who is calling, in which version of the API, and whether they may."""

import json

from kit import Context, HttpError, Json, Request
from shared.keys import digest
from shared.party import act_for
from shared.periods import epoch

VERSIONS = ("2022-09", "2024-01", "2025-06", "2026-03")


def api_version(headers: dict[str, str]) -> str:
    """The first SDK sent no version header."""
    version = headers.get("quillmeter-version", "2022-09")
    if version not in VERSIONS:
        raise HttpError(400, "unknown_api_version")
    return version


def presented_key(headers: dict[str, str]) -> str:
    if "x-api-key" in headers:
        return headers["x-api-key"].strip()
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() not in ("bearer", "token") or not token:
        raise HttpError(401, "missing_api_key")
    return token


def idempotency_key(request: Request) -> str:
    """Clients that send no key get one made from the request itself."""
    key = request.body.get("idempotency_key")
    if key:
        return str(key)
    return digest(request.path, json.dumps(request.body, sort_keys=True))


def count_request(ctx: Context, account: str, request: Request) -> int:
    """How often this instance has seen the account on this path in the current minute."""
    windows = ctx.memory.setdefault("rate_windows", {})
    key = f"{account}:{request.path}:{epoch(ctx.now) // 60}"
    window = windows.setdefault(key, {"method": request.method, "count": 0})
    window["count"] += 1
    while len(windows) > ctx.setting("rate_limit.tracked_windows"):
        del windows[next(iter(windows))]
    return int(window["count"])


def forwarded_profile(profile: Json) -> Json:
    forwarded = dict(profile)
    forwarded["currency"] = profile["currency"].upper()
    return forwarded


async def admit(ctx: Context, request: Request, scope: str) -> str:
    """Verifies the key and its scope, and returns the caller's API version."""
    version = api_version(request.headers)
    claim = {"token": presented_key(request.headers), "on_behalf_of": request.headers.get("on-behalf-of")}
    ctx.headers.pop("authorization", None)
    ctx.headers.pop("x-api-key", None)
    principal = await ctx.call("identity", "POST", "/verifications", claim)
    account = principal["profile"]["account"]
    if scope not in principal["scopes"]:
        ctx.log.warning("scope refused", account=account, scope=scope)
        ctx.metrics.count("scope_refusals_total", scope=scope)
        raise HttpError(403, "insufficient_scope")
    if count_request(ctx, account, request) > ctx.setting("rate_limit.per_minute"):
        raise HttpError(429, "rate_limited")
    act_for(ctx, forwarded_profile(principal["profile"]))
    return version
