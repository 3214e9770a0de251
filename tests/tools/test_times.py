from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rca_mcp.errors import ToolError
from rca_mcp.tools.times import parse_time

CLOCK = datetime(2031, 3, 4, 0, 30)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("now", "2031-03-04T00:30"),
        ("-15m", "2031-03-04T00:15"),
        ("now-1h30m", "2031-03-03T23:00"),
        ("15 minutes ago", "2031-03-04T00:15"),
        ("0.5h", "2031-03-04T00:00"),
        ("0:10", "2031-03-04T00:10"),
        ("23:50:05", "2031-03-03T23:50:05"),
        ("2031-03-04t01:00:00.000001z", "2031-03-04T01:00:00.000001"),
        ("2031-03-04T08:00:00+08:00", "2031-03-04T00:00"),
        ("2031-03-04 00:10 UTC", "2031-03-04T00:10"),
        ("1930350600", "2031-03-04T00:30"),
        ("1930350600000", "2031-03-04T00:30"),
    ],
)
def test_times_are_read_in_utc_and_against_the_incidents_clock(text, expected):
    assert parse_time("since", text, CLOCK) == datetime.fromisoformat(expected)


@settings(derandomize=True, max_examples=500, database=None)
@given(st.text("0123456789-+:.TZ mhdw", max_size=24))
def test_any_text_is_a_naive_time_or_a_hint(text):
    try:
        assert parse_time("since", text, CLOCK).tzinfo is None
    except ToolError as error:
        assert "-15m" in str(error)
