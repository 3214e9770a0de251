"""What a subscription lets its account use. Tenants' products ask for this at every sign-in."""

from datetime import date, timedelta

from kit import Json
from shared.documents import day_in, load, require, whole

FEATURES = {
    "starter": ("api",),
    "team": ("api", "sharing"),
    "business": ("api", "sharing", "audit_log"),
    "scale": ("api", "sharing", "audit_log", "bulk_export"),
    "enterprise": ("api", "sharing", "audit_log", "bulk_export", "sso"),
    "legacy": ("api", "bulk_export"),
}
PROJECTS_PER_SEAT = {
    "starter": 3,
    "team": 10,
    "business": 25,
    "scale": 50,
    "legacy": 5,
}
TRIAL_PROJECTS = 10
GRACE_DAYS = {
    "weekly": 1,
    "quarterly": 7,
    "annual": 14,
}


def features_of(terms: Json) -> list[str]:
    if terms["status"] == "cancelled":
        return []
    features = list(FEATURES[terms["plan"]])
    if terms["tenant"] == "pelagio" and "sso" not in features:
        features.append("sso")
    if terms["country"] in ("DE", "CH"):
        features.append("eu_residency")
    return sorted(features)


def project_limit(terms: Json) -> int | None:
    """None is no limit."""
    if terms["status"] == "cancelled":
        return 0
    if terms["plan"] == "enterprise":
        return None
    limit = int(PROJECTS_PER_SEAT[terms["plan"]] * terms["seats"])
    if terms["status"] == "trialing":
        return min(limit, TRIAL_PROJECTS)
    return limit


def access_ends(terms: Json) -> date:
    """A paying subscription keeps working for some days while its renewal is collected."""
    end = date.fromisoformat(terms["period_end"])
    if terms["status"] != "active":
        return end
    return end + timedelta(days=GRACE_DAYS.get(terms["cycle"], 3))


def grant_document(terms: Json) -> Json:
    document: Json = {
        "features": features_of(terms),
        "seats": terms["seats"],
        "until": access_ends(terms).isoformat(),
    }
    limit = project_limit(terms)
    if limit is None:
        document["unlimited"] = True
    else:
        document["projects"] = limit
    return document


def read_grant(text: str) -> Json:
    document = load(text)
    features = document["features"]
    require(features == sorted(dict.fromkeys(features)), "features are repeated or out of order")
    projects = None if document.get("unlimited") else whole(document, "projects")
    require(projects != 0 or not features, "features are granted without any project")
    return {
        "features": features,
        "seats": whole(document, "seats"),
        "projects": projects,
        "until": day_in(document, "until").isoformat(),
    }
