"""API keys, and the accounts that they belong to."""

from kit import Context, HttpError, Json, Request, Service
from shared.documents import dump
from shared.keys import digest
from shared.party import party_of
from shared.periods import epoch, hours_ago

from services.identity.addresses import (
    address_block,
    check_lengths,
    checked_postal_code,
    printed_address,
    tidy_tax_id,
)
from services.identity.roles import scopes_from_mask, scopes_of

service = Service()

FORMER_CODES = {
    "UK": "GB",
    "EL": "GR",
}


def iso_country(account: Json) -> str:
    """The sign-up form takes its list of countries from the VAT register."""
    stored: str = account["country"]
    return FORMER_CODES.get(stored, stored)


def region_code(account: Json) -> str:
    region: str = account["region"] or ""
    return region.upper()


def tax_status_of(account: Json) -> str:
    status: str = account["tax_status"] or "consumer"
    return status


def profile_of(account: Json) -> Json:
    """Accounts that were imported from a tenant's earlier system have gaps, and codes in lower case."""
    return {
        "account": account["id"],
        "tenant": account["tenant"],
        "country": iso_country(account),
        "region": region_code(account),
        "currency": account["currency"].upper(),
        "tax_status": tax_status_of(account),
        "tax_id": tidy_tax_id(account["tax_id"]),
        "segment": account["segment"],
    }


def is_expired(key: Json, now: int) -> bool:
    if key["expires_at"] is None:
        return False
    return bool(key["expires_at"] <= now)


def note_use(ctx: Context, key: Json, path: str) -> None:
    """Support asks an instance which keys it saw last."""
    recent = ctx.memory.setdefault("recent_keys", {})
    recent[f"{key['id']}:{epoch(ctx.now)}"] = {"role": key["role"], "tenant": key["tenant"], "path": path}
    if len(recent) > ctx.setting("keys.remembered"):
        del recent[next(iter(recent))]


def granted_scopes(ctx: Context, key: Json) -> list[str]:
    if ctx.flag("scope_masks"):
        return scopes_from_mask(key["role"], key["tenant"])
    return scopes_of(key["role"], key["tenant"])


async def find_key(ctx: Context, token: str) -> Json | None:
    return await ctx.db.one(
        """SELECT k.role, k.expires_at, a.id, a.tenant, a.country, a.region, a.currency,
                  a.tax_status, a.tax_id, a.segment
           FROM api_keys k JOIN accounts a ON a.id = k.account_id
           WHERE k.token_digest = ? AND k.revoked = 0""",
        digest(token),
    )


async def load_account(ctx: Context, account_id: str) -> Json:
    account = await ctx.db.one("SELECT * FROM accounts WHERE id = ?", account_id)
    if account is None:
        raise HttpError(404, "no_such_account")
    return account


@service.route("POST", "/verifications")
async def verify_key(ctx: Context, request: Request) -> Json:
    key = await find_key(ctx, request.body["token"])
    if key is None or is_expired(key, epoch(ctx.now)):
        ctx.log.warning("api key rejected", known=key is not None)
        raise HttpError(401, "invalid_api_key")
    # A reseller holds many customers' keys, and must say whose it means to use.
    if key["role"] == "partner" and request.body["on_behalf_of"] != key["id"]:
        raise HttpError(403, "wrong_account")
    note_use(ctx, key, request.path)
    return {"profile": profile_of(key), "scopes": granted_scopes(ctx, key)}


@service.route("GET", "/profiles/{account}")
async def get_profile(ctx: Context, request: Request, account: str) -> Json:
    return profile_of(await load_account(ctx, account))


async def confirm_tax_id(ctx: Context, tax_id: str, country: str) -> None:
    """There is no register to ask in the US."""
    if country == "US":
        return
    answer = await ctx.call("fiscora", "POST", "/v2/registrations", {"country": country, "number": tax_id})
    if not answer["registered"]:
        raise HttpError(422, "unknown_tax_id")


@service.route("PUT", "/details")
async def update_details(ctx: Context, request: Request) -> Json:
    party, details = party_of(ctx), request.body
    check_lengths(details, ctx.setting("details.longest_line"))
    account = await load_account(ctx, party["account"])
    account["country"] = party["country"]
    account["name"] = details["name"].strip()
    account["email"] = details["email"]
    account["line"], account["city"] = details["line"], details["city"]
    account["postal_code"] = checked_postal_code(details["postal_code"], account["country"])
    account["tax_id"] = tidy_tax_id(details["tax_id"])
    if account["tax_id"]:
        await confirm_tax_id(ctx, account["tax_id"], account["country"])
    await ctx.db.execute(
        """UPDATE accounts
           SET name = ?, email = ?, line = ?, city = ?, postal_code = ?, country = ?, tax_id = ?,
               address_block = ?, updated_at = ?
           WHERE id = ?""",
        account["name"],
        account["email"],
        account["line"],
        account["city"],
        account["postal_code"],
        account["country"],
        account["tax_id"],
        dump(address_block(account)),
        epoch(ctx.now),
        account["id"],
    )
    ctx.log.info(
        "billing details saved",
        account=account["id"],
        email=account["email"],
        postal_code=account["postal_code"],
        tax_id=account["tax_id"],
    )
    ctx.metrics.count("billing_details_updates_total", country=account["country"])
    return {"id": account["id"], "email": account["email"], "postal_code": account["postal_code"]}


@service.route("GET", "/details")
async def get_details(ctx: Context, request: Request) -> Json:
    account = await load_account(ctx, party_of(ctx)["account"])
    address = []
    if account["address_block"] is not None:
        address = printed_address(account["address_block"], bool(account["tax_id"]))
    ctx.log.info("billing address shown", account=account["id"], address=" / ".join(address))
    return {"id": account["id"], "name": account["name"], "email": account["email"], "address": address}


@service.job("retire-expired-keys")
async def retire_expired_keys(ctx: Context) -> None:
    retired = await ctx.db.execute(
        "UPDATE api_keys SET revoked = 1 WHERE revoked = 0 AND expires_at <= ?", epoch(ctx.now)
    )
    ctx.log.info("expired keys retired", keys=retired)


@service.job("rebuild-address-blocks")
async def rebuild_address_blocks(ctx: Context) -> None:
    since = hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    accounts = await ctx.db.all("SELECT * FROM accounts WHERE updated_at >= ? AND city IS NOT NULL", since)
    for account in accounts:
        block = dump(address_block(account))
        await ctx.db.execute("UPDATE accounts SET address_block = ? WHERE id = ?", block, account["id"])
    ctx.log.info("address blocks rebuilt", accounts=len(accounts))


@service.job("revoke-all-keys")
async def revoke_all_keys(ctx: Context) -> None:
    revoked = await ctx.db.execute("UPDATE api_keys SET revoked = 1 WHERE revoked = 0")
    ctx.log.warning("all api keys revoked", keys=revoked)
