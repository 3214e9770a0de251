from kit import Context, HttpError, Json, Request, Service
from shared.documents import dump
from shared.party import party_of
from shared.periods import hours_ago

from services.entitlements.grants import grant_document, read_grant
from services.entitlements.serving import served

service = Service()


@service.consumer("subscription.changed")
async def record_terms(ctx: Context, message: Json) -> None:
    """Messages can arrive out of order, and the newest terms win."""
    party = message["party"]
    terms = {
        **message["subscription"],
        **message["extras"],
        "tenant": party["tenant"],
        "country": party["country"],
    }
    await ctx.db.execute(
        """INSERT INTO grants
               (subscription_id, account_id, tenant, country, plan, cycle, seats, status,
                period_end, document, changed_at)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (subscription_id) DO UPDATE
           SET plan = excluded.plan, seats = excluded.seats, status = excluded.status,
               period_end = excluded.period_end, document = excluded.document, changed_at = excluded.changed_at
           WHERE excluded.changed_at >= grants.changed_at""",
        terms["id"],
        party["account"],
        terms["tenant"],
        terms["country"],
        terms["plan"],
        terms["cycle"],
        terms["seats"],
        terms["status"],
        terms["period_end"],
        dump(grant_document(terms)),
        message["at"],
    )
    ctx.metrics.count("grants_written_total", plan=terms["plan"])


@service.route("GET", "/grants/{subscription}")
async def get_grant(ctx: Context, request: Request, subscription: str) -> Json:
    row = await ctx.db.one(
        """SELECT g.tenant, g.document,
                  EXISTS (SELECT 1 FROM suspensions s WHERE s.account_id = g.account_id AND s.lifted = 0) AS suspended
           FROM grants g
           WHERE g.subscription_id = ? AND g.account_id = ?""",
        subscription,
        party_of(ctx)["account"],
    )
    if row is None:
        raise HttpError(404, "no_entitlements")
    if row["suspended"]:
        raise HttpError(403, "account_suspended")
    grant = served(read_grant(row["document"]), row["tenant"], ctx.setting("workspace.projects"))
    ctx.log.info(
        "entitlements served",
        subscription=subscription,
        features=",".join(grant["features"]),
        seats=grant["seats"],
        projects=grant["projects"],
        until=grant["until"],
        hosting=grant["hosting"],
        support=grant["support"],
    )
    return grant


@service.job("rebuild-grants")
async def rebuild_grants(ctx: Context) -> None:
    since = hours_ago(ctx.now, ctx.setting("rebuild.hours"))
    rows = await ctx.db.all("SELECT * FROM grants WHERE changed_at >= ?", since)
    for terms in rows:
        document = dump(grant_document(terms))
        await ctx.db.execute(
            "UPDATE grants SET document = ? WHERE subscription_id = ?", document, terms["subscription_id"]
        )
    ctx.log.info("grants rebuilt", grants=len(rows))
