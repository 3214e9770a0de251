"""What an engineer needs when nothing fails, or when only the access log says who was asking."""

import pytest

from rca_mcp.analysis.metrics.naming import meaning_of_name
from tests.shop import at, episode_of, line

BASELINE = {"baseline_until": at(30).isoformat()}
COUNTRIES = ("DE", "CH", "JP", "US")


def request(number):
    """From minute 30 on, Swiss tax is a tenth of what it was, and Japanese mails fail three times each."""
    minute, country = number / 8, COUNTRIES[number % 4]
    rate = (80 if country == "CH" and minute >= 30 else 800) + number % 3
    fails = country == "JP" and minute >= 30
    lines = [
        line(minute, "tax", "info", "tax assessed", rate=rate, note="none"),
        line(minute + 0.001, "edge", "info", "request", method="POST", status=200, country=country),
        *[line(minute + 0.002, "mail", "error" if fails else "info", "mail")] * (3 if fails else 1),
    ]
    return [one | {"trace_id": f"t{number}"} for one in lines]


@pytest.fixture(scope="module")
def logs():
    with episode_of(logs=[one for number in range(480) for one in request(number)]) as episode:
        yield lambda **arguments: episode.peek("check_logs", **BASELINE, **arguments)


def test_measure_finds_the_cohort_whose_numbers_moved(logs):
    step = logs(service="tax", measure="rate", by="country")
    first, *others = step.data["measures"]
    assert (first["value"], first["change"], first["baseline"]["median"]) == ("CH", "lower", 801)
    assert first["figures"] == {"lines": 60, "median": 81, "mean": 81, "lowest": 80, "highest": 82}
    assert [one["change"] for one in others] == ["no clear change"] * 3
    assert "taken from another line of each trace" in step.text


def test_measure_over_time_shows_when_they_moved(logs):
    buckets = logs(query="trace.country:CH", measure="rate", view="counts").data["measures"]
    assert next(one["start"] for one in buckets if one["figures"]["median"] < 100) == f"{at(30).isoformat()}Z"


def test_measure_says_what_it_cannot_do(logs):
    assert "No matching line has a number in note" in logs(measure="note").text
    assert "nearest: rate" in logs(measure="rates").text
    assert logs(measure="rate", view="lines").is_error
    assert logs(measure="rate", view="counts", by="country").is_error


def test_errors_are_split_by_the_fields_of_their_access_line_and_a_trace_counts_once(logs):
    (cohort,) = logs(service="mail", view="cohorts").data["cohorts"]
    assert (cohort["field"], cohort["value"], cohort["found_on"], cohort["bad"]) == (
        "country",
        "JP",
        "edge",
        60,
    )
    top = logs(service="mail", by="country").data["groups"][0]
    assert (top["value"], top["errors"]) == ("JP", 180)


def test_an_attribute_whose_name_starts_with_trace_is_still_found():
    with episode_of(logs=[line(1, "a", "info", "hello", **{"trace.flags": "01"})]) as episode:
        assert episode.peek("check_logs", query="@trace.flags:01", view="lines").data["total"] == 1


def test_a_long_timeline_shows_its_end_on_the_first_page():
    days = range(-200, 1)
    deploys = [
        {"ts": at(day * 1440 + 25), "service": "a", "version": f"release-{-day}-" + "x" * 30} for day in days
    ]
    with episode_of(
        deploys=deploys, logs=[line(minute, "a", "info", "hi") for minute in range(60)]
    ) as episode:
        step = episode.peek("check_changes")
    assert step.data["truncated"] and "release-0-" in step.text
    assert step.data["changes"][0]["version"].startswith("release-200-")


def test_folded_events_show_how_the_last_differs_and_a_single_one_its_attributes():
    scaled = [
        {"ts": at(n), "reason": "Scaled", "object": "a", "message": f"Scaled to {n}."} for n in (7, 8, 9)
    ]
    ticket = {"ts": at(10), "reason": "Ticket", "message": "It is wrong.", "attributes": {"order": "ord_7"}}
    with episode_of(events=[*scaled, ticket]) as episode:
        text = episode.peek("check_changes").text
    assert "Scaled to 7. (x3" in text and "; Scaled to 8.; Scaled to 9.)" in text
    assert "It is wrong. | order=ord_7" in text


@pytest.mark.parametrize("name", ["queue_dead_letters_total", "orders_dlq_messages", "DeadLetteredMessages"])
def test_dead_letters_are_errors(name):
    assert meaning_of_name(name).role == "errors"
