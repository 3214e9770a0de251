"""The content hash of incidents that are not simulated."""

import gzip
import os
import shutil
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from rca_mcp import catalogue

RELEASED = Path(__file__).with_name("released") / "format-1"
LOG = "2031-03-04T10:00:00Z INFO started\n2031-03-04T10:01:00Z ERROR out of luck\n"
KEY = "version: 1\nservice: api\ncommit: none\n"


def hash_of(path):
    with closing(catalogue.load_incident(path)) as incident:
        assert incident.content_hash
        return incident.content_hash


@pytest.fixture(params=["by rows", "by files"])
def either_method(request, monkeypatch):
    if request.param == "by files":
        monkeypatch.setattr(catalogue.opening, "MAX_ROWS_HASHED", 0)


@pytest.fixture
def snapshot(tmp_path):
    file = tmp_path / "shop.duckdb"
    file.write_bytes(gzip.decompress((RELEASED / "shop.duckdb.gz").read_bytes()))
    return file


def test_a_released_snapshot_keeps_its_hash(snapshot):
    """Stored results hold it, so a new way of hashing would stop runs from resuming."""
    shutil.copy(RELEASED / "shop.key.yaml", snapshot.parent)
    assert hash_of(snapshot) == "eee20a66f1578ea6"


@pytest.mark.usefixtures("either_method")
@pytest.mark.parametrize("checkpoint", [True, False])
def test_a_snapshots_hash_follows_one_value_and_not_its_path(snapshot, checkpoint):
    before = hash_of(snapshot)
    assert hash_of(shutil.copy(snapshot, snapshot.with_name("moved.duckdb"))) == before
    with duckdb.connect(str(snapshot)) as connection:
        if not checkpoint:
            connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        connection.execute("UPDATE metrics SET value = value + 0.001 WHERE rowid = 7")
    assert hash_of(snapshot) != before


def test_the_answer_is_part_of_the_hash_and_its_layout_and_debrief_are_not(snapshot):
    hashes = []
    for key in (KEY, f"# A comment.\n{KEY}debrief: Other words.\n", KEY.replace("api", "db")):
        snapshot.with_name("shop.key.yaml").write_text(key)
        hashes.append(hash_of(snapshot))
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.usefixtures("either_method")
def test_the_hash_of_exports_follows_their_lines_and_not_their_place_or_age(tmp_path):
    for name, text in {"one": LOG, "moved": LOG, "edited": LOG.replace("luck", "disk")}.items():
        (tmp_path / name / "exports").mkdir(parents=True)
        (tmp_path / name / "exports" / "api.log").write_text(text)
    os.utime(tmp_path / "moved" / "exports" / "api.log", (10**9, 10**9))
    one, moved, edited = (hash_of(tmp_path / name / "exports") for name in ("one", "moved", "edited"))
    assert one == moved != edited


def test_a_scenarios_hash_follows_its_files_and_not_its_place(tmp_path, shared_data):
    first, second = (Path(one.reference) for one in catalogue.suite(shared_data / "rootcausebench")[:2])
    copy = shutil.copytree(first, tmp_path / "copy", copy_function=shutil.copyfile)
    for folder, _, _ in os.walk(copy):
        Path(folder).chmod(0o700)
    assert hash_of(copy) == hash_of(first) != hash_of(second)
