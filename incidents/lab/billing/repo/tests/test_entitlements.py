from services.entitlements.grants import features_of, grant_document, project_limit, read_grant
from shared.documents import dump

TERMS = {
    "plan": "team",
    "cycle": "monthly",
    "seats": 3,
    "status": "active",
    "period_end": "2026-05-01",
    "tenant": "fernhost",
    "country": "US",
}


def test_team_features():
    assert features_of(TERMS) == ["api", "sharing"]


def test_projects_follow_seats():
    assert project_limit(TERMS) == 30


def test_grant_is_read_back():
    assert read_grant(dump(grant_document(TERMS)))["until"] == "2026-05-04"
