import json
from datetime import datetime

import pytest

from rca_mcp.errors import InputError
from rca_mcp.importers.datasets import find_scenarios, read_scenario
from rca_mcp.importers.datasets.nezha_archive import unpacked

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def archive(shared_data):
    return shared_data / "nezha-train-ticket.tar.xz"


def test_the_archive_and_its_clone_hold_the_same_faults(archive):
    packed, cloned = find_scenarios(archive), find_scenarios(unpacked(archive))
    assert [path.parts[-2:] for path in packed] == [path.parts[-2:] for path in cloned]
    assert len(packed) == 25
    assert find_scenarios(packed[0]) == packed[:1]
    with pytest.raises(InputError, match="not one scenario"):
        read_scenario(packed[0].with_name("00_00"))


def test_a_fault_has_every_record_and_a_baseline_before_its_minute(archive):
    incident, clone = read_scenario(archive / "2023-01-29" / "10_04"), unpacked(archive)
    for table, kind in (("logs", "log"), ("spans", "trace")):
        files = [
            *clone.glob(f"rca_data/2023-01-29/{kind}/10_0[456]_*"),
            *clone.glob(f"construct_data/2023-01-29/{kind}/*"),
        ]
        lines = [line for path in files for line in path.read_bytes().splitlines()[1:]]
        # The files repeat some spans, and each is stored once.
        expected = len(set(lines) if table == "spans" else lines)
        ((count, first),) = incident.snapshot.rows(f"SELECT count(*), min(ts) FROM {table}")
        assert count == expected
        assert datetime(2023, 1, 29, 10, 1) < first < datetime(2023, 1, 29, 10, 3)
    assert incident.snapshot.meta("onset") == "2023-01-29T10:04:00Z"
    assert incident.snapshot.rows(
        "SELECT count(*) FROM metrics WHERE ts BETWEEN '2023-01-29 09:58' AND '2023-01-29 10:03'"
    ) == [(0,)]

    labels = json.loads(
        (clone / "rca_data/2023-01-29/2023-01-29-fault_list.json").read_text(encoding="utf-8")
    )["10"][0]
    service = incident.key.origins[0].service
    assert labels["inject_pod"].rsplit("-", 2)[0] == service
    assert service not in incident.summary
    assert (service,) in incident.snapshot.rows("SELECT name FROM services")
