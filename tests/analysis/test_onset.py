"""The baseline ends at the first line of a new error, and not at a stray one."""

import pytest

from rca_mcp.analysis.cache import AnalysisCache
from tests.shop import at, line, snapshot_of


@pytest.mark.parametrize(("first", "onset"), [([36, 38], 36), ([20], 40), (range(1, 40, 6), 40)])
def test_errors_that_lead_up_to_the_rise_are_not_in_the_baseline(first, onset):
    logs = [line(minute, "pay", "info", "served") for minute in range(61)]
    logs += [line(minute, "pay", "error", "failed") for minute in (*first, *(40 + n / 6 for n in range(120)))]
    assert AnalysisCache(snapshot_of(logs=logs)).onset.time == at(onset)
