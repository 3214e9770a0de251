"""A released incident's name and seed keep their telemetry and their answer."""

import pytest

from rca_mcp.catalogue import entries
from tests.released import digests


def test_every_built_in_incident_has_digests():
    assert {entry.name for entry in entries() if not entry.in_lab} == set(digests.released()), (
        "run: python -m tests.released.digests"
    )


@pytest.mark.parametrize("name", digests.released())
def test_the_tables_and_the_key_are_as_released(name):
    released = digests.released()[name]
    assert {seed: digests.digests_of(name, int(seed)) for seed in released} == released


@pytest.mark.slow
@pytest.mark.parametrize("name", digests.released_lab().keys() & {"lab_medium"})
def test_a_lab_incident_is_as_released(name):
    """Each of the others would take a draw of its own: python -m tests.released.digests --check-lab"""
    assert digests.lab_differences(name) == []
