"""What a subscription lets its account use. Tenants' products ask for this at every sign-in."""

from datetime import date, timedelta

from kit import Json
from shared.documents import day_in, filled, load, require, whole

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
FAIR_USE_PROJECTS = 300
AUDITED_SEATS = 10
GRACE_DAYS = {
    "weekly": 1,
    "quarterly": 7,
    "annual": 14,
}


def has_priority(terms: Json) -> bool:
    return "priority_support" in terms.get("perks", ()) or terms["cycle"] == "annual"


def with_team_features(features: list[str], seats: int) -> list[str]:
    """Larger teams get the audit log on any plan."""
    if seats < AUDITED_SEATS:
        return features
    return features if "audit_log" in features else [*features, "audit_log"]


def permitted(features: list[str], tenant: str) -> list[str]:
    """Marrow's customers hold patient data, which must stay within their account."""
    if tenant == "marrowlabs":
        return [name for name in features if name != "sharing"]
    return features


def features_of(terms: Json) -> list[str]:
    if terms["status"] == "cancelled":
        return []
    features = list(FEATURES[terms["plan"]])
    if terms["tenant"] == "pelagio" and "sso" not in features:
        features.append("sso")
    if terms["country"] in ("DE", "CH"):
        features.append("eu_residency")
    if has_priority(terms):
        features.append("priority_support")
    return sorted(permitted(with_team_features(features, terms["seats"]), terms["tenant"]))


def fair_use(projects: int) -> int:
    return min(projects, FAIR_USE_PROJECTS)


def project_limit(terms: Json) -> int | None:
    """None is no limit."""
    if terms["status"] == "cancelled":
        return 0
    if terms["plan"] == "enterprise":
        return None
    limit = int(PROJECTS_PER_SEAT[terms["plan"]] * terms["seats"])
    if terms["status"] == "trialing":
        return min(limit, TRIAL_PROJECTS)
    return fair_use(limit)


def end_of_grace(end: date, terms: Json) -> date:
    if terms.get("collect_until"):
        return date.fromisoformat(terms["collect_until"])
    return end + timedelta(days=GRACE_DAYS.get(terms["cycle"], 3))


def access_ends(terms: Json) -> date:
    """A paying subscription keeps working for some days while its renewal is collected."""
    end = date.fromisoformat(terms["period_end"])
    if terms["status"] != "active":
        return end
    return end_of_grace(end, terms)


def hosting_terms(country: str) -> Json:
    if country == "CH":
        return {"site": "zurich", "copies": 2}
    return {"site": "frankfurt", "copies": 3}


def support_terms(plan: str) -> Json:
    hours = 2 if plan in ("scale", "enterprise") else 8
    return {"channel": "phone", "response_hours": hours}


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
    if "eu_residency" in document["features"]:
        document["hosting"] = hosting_terms(terms["country"])
    if "priority_support" in document["features"]:
        document["support"] = support_terms(terms["plan"])
    return document


def distinct(names: list[str]) -> list[str]:
    kept: list[str] = []
    for name in names:
        if name in kept:
            continue
        kept.append(name)
    return kept


def service_levels(document: Json) -> Json:
    levels: Json = {"hosting": None, "support": None}
    if "eu_residency" in document["features"]:
        hosting = document["hosting"]
        levels["hosting"] = f"{whole(hosting, 'copies')} copies in {filled(hosting, 'site')}"
    if "priority_support" in document["features"]:
        support = document["support"]
        levels["support"] = f"{filled(support, 'channel')} within {whole(support, 'response_hours')} h"
    return levels


def read_grant(text: str) -> Json:
    document = load(text)
    features = distinct(document["features"])
    require(features == sorted(dict.fromkeys(features)), "features are repeated or out of order")
    projects = None if document.get("unlimited") else whole(document, "projects")
    require(projects != 0 or not features, "features are granted without any project")
    return {
        "features": features,
        "seats": whole(document, "seats"),
        "projects": projects,
        "until": day_in(document, "until").isoformat(),
        **service_levels(document),
    }
