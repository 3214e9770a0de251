from services.metering.intake import base_quantity, stored_events
from services.metering.rating import allowance, graduated, usage_charge
from services.metering.rollups import meter_total, read_rollup, rollup_document
from shared.documents import dump

TIERS = [{"up_to": 100, "unit_micros": 2_000_000}, {"up_to": None, "unit_micros": 1_000_000}]


def test_gigabytes_are_stored_as_megabytes():
    assert base_quantity("storage", 2, "gb") == 2000


def test_event_is_stored():
    event = {"id": "e1", "meter": "api_calls", "quantity": 5, "unit": "each", "at": 1000}
    assert stored_events([event], 1010)[0]["quantity"] == 5


def test_calls_add_up():
    assert meter_total("api_calls", [3, 4], "pelagio") == 7


def test_rollup_is_read_back():
    text = dump(rollup_document({"api_calls": 7}, "fernhost"))
    assert read_rollup(text, "fernhost") == {"api_calls": 7}


def test_team_includes_calls():
    assert allowance("team", "api_calls", 3, "fernhost") == 5000


def test_graduated_tiers():
    assert graduated(150, TIERS) == 250_000_000


def test_charge_is_in_minor_units():
    assert usage_charge("team", 50, TIERS) == 100
