import pytest

import rca_mcp
from rca_mcp.catalogue import entries, suite
from tests.shop import shop


def test_the_catalogue_has_the_three_suites_from_easy_to_hard():
    assert [entry.name for entry in suite("triage")] == [
        "easy_disk_full",
        "medium_cascading_timeout",
        "hard_memory_leak",
    ]
    assert [entry.name for entry in suite("oncall")] == [
        f"oncall_{tier}" for tier in ("easy", "medium", "hard", "expert")
    ]
    assert len(suite("alertstorm")) == 6
    assert all(entry.description for entry in entries())


@pytest.mark.parametrize(
    ("name", "seed", "cause"),
    [
        ("hard_memory_lake", None, "did you mean hard_memory_leak"),
        ("oncall", None, "is a suite; give one of its incidents: oncall_easy"),
        ("vocabulary", None, "no incident"),
        ("", None, "no incident"),
        ("no/such.yaml", None, "no incident"),
        ("x" * 5000, None, "not a usable path|no incident"),
        ("easy_disk_full", -1, "a seed is a whole number"),
        ("easy_disk_full", "7", "a seed is a whole number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_name_or_seed_gets_its_cause(name, seed, cause):
    with pytest.raises(rca_mcp.InputError, match=cause):
        rca_mcp.open_episode(name, seed)


def test_a_key_beside_a_snapshot_makes_it_graded_and_a_folder_of_them_is_a_suite(tmp_path):
    for name in ("march.v2", "april"):
        shop().copy_to(tmp_path / f"{name}.duckdb")
    (tmp_path / "march.v2.key.yaml").write_text("version: 1\nservice: DB\n")
    assert [entry.name for entry in suite(tmp_path)] == ["april", "march.v2"]
    with rca_mcp.open_episode(tmp_path / "march.v2.duckdb") as episode:
        episode.call("diagnose", service="db")
        assert episode.call("grade").data["score"] == 1
    with pytest.raises(rca_mcp.InputError, match="has no answer key"):
        rca_mcp.open_episode(tmp_path / "april.duckdb", rubric="origin")
    with pytest.raises(rca_mcp.InputError, match="is a suite"):
        rca_mcp.open_episode(tmp_path)


def test_a_data_set_is_a_suite_and_not_an_incident(shared_data):
    with pytest.raises(rca_mcp.InputError, match="is a suite of 16 incidents"):
        rca_mcp.open_episode(shared_data / "rootcausebench")
