from services.edge.admission import api_version, presented_key
from services.edge.inbound import cancellation_from, event_time, order_from, page_query, payment_from
from services.edge.outbound import shaped


def test_version_comes_from_its_header():
    assert api_version({"quillmeter-version": "2026-03"}) == "2026-03"


def test_bearer_key_is_read():
    assert presented_key({"authorization": "Bearer qm_1"}) == "qm_1"


def test_current_order_passes_through():
    order = order_from({"plan": "team", "seats": 4, "cycle": "monthly"}, "2026-03")
    assert order == {"plan": "team", "seats": 4, "cycle": "monthly", "coupon": None}


def test_cancellation_can_wait():
    assert cancellation_from({"when": "period_end"}, "2026-03") == {"when": "period_end"}


def test_iso_event_time():
    assert event_time("1970-01-01T00:01:00+00:00", "2026-03") == 60


def test_card_payment():
    assert payment_from({"method": "card", "instrument": "tok_1"}, "2026-03")["method"] == "card"


def test_default_page():
    assert page_query({}, "2026-03", 20) == {"limit": "10"}


def test_current_replies_are_unchanged():
    assert shaped({"total": 100}, "2026-03", "USD") == {"total": 100}
