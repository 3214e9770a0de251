"""A folder of a team's own past incidents is a suite."""

import json
import logging
import shutil

import pytest

import rca_mcp
from rca_mcp.catalogue import suite
from rca_mcp.cli.app import main
from rca_mcp.errors import InputError, ToolError
from rca_mcp.serve.offered import OfferedIncidents
from rca_mcp.serve.settings import Settings
from tests.shop import shop

pytestmark = pytest.mark.slow


def exports(folder, service, key=True):
    folder.mkdir(parents=True)
    line = {"time": "2026-03-01T10:00:00Z", "service": service, "level": "error", "message": "it broke"}
    (folder / "app.jsonl").write_text(json.dumps(line) + "\n")
    if key:
        folder.with_name(f"{folder.name}.key.yaml").write_text(f"version: 1\nservice: {service}\n")


@pytest.fixture
def past(tmp_path):
    folder = tmp_path / "past"
    exports(folder / "cart-leak.v2", "cart")
    exports(folder / "2025" / "dns-down", "dns")
    exports(folder / "unlabelled", "web", key=False)
    shop().copy_to(folder / "db-full.duckdb")
    (folder / "db-full.key.yaml").write_text("version: 1\nservice: db\n")
    (folder / "index.csv").write_text("name,date\ndb-full,2026-03-01\n")
    return folder


@pytest.fixture(params=["folder", "xztar", "zip"])
def given(request, past):
    if request.param == "folder":
        return past
    return shutil.make_archive(past, request.param, past.parent, past.name)


def test_each_incident_has_its_own_data_and_key(given):
    entries = {entry.name: entry for entry in suite(given)}
    assert list(entries) == ["2025/dns-down", "cart-leak.v2", "db-full", "unlabelled"]
    assert {entry.suite for entry in entries.values()} == {"past"}
    assert "write unlabelled.key.yaml beside it" in entries["unlabelled"].description
    for name, service in (("2025/dns-down", "dns"), ("cart-leak.v2", "cart"), ("db-full", "db")):
        with rca_mcp.open_episode(entries[name].reference) as episode:
            services = {one["name"] for one in episode.call("get_status").data["services"]}
            episode.call("diagnose", service=service)
            assert episode.call("grade").data["passed"]
        assert name == "db-full" or services == {service}


def test_it_is_never_read_as_one_heap_of_exports(given, tmp_path, capsys):
    with pytest.raises(InputError, match=r"is a suite of incidents.*past[.a-z]*/2025/dns-down"):
        rca_mcp.open_episode(given)
    assert main(["import", str(given), "-o", str(tmp_path / "heap.duckdb")]) == 2
    assert "is a suite of 4 incidents" in " ".join(capsys.readouterr().err.split())
    assert not (tmp_path / "heap.duckdb").exists()


def test_exports_stay_exports_beside_the_snapshot_that_was_made_from_them(tmp_path):
    exports(tmp_path / "outage", "cart", key=False)
    shop().copy_to(tmp_path / "outage" / "outage.duckdb")
    (tmp_path / "outage" / "outage.key.yaml").write_text("version: 1\nservice: cart\n")
    packed = shutil.make_archive(tmp_path / "logs", "gztar", tmp_path / "outage", "app.jsonl")
    for path in (tmp_path / "outage", packed):
        with rca_mcp.open_episode(path) as episode:
            assert [one["name"] for one in episode.call("get_status").data["services"]] == ["cart"]


def test_a_key_with_a_misspelt_name_is_pointed_out(past, caplog):
    (past / "unlabeled.key.yaml").write_text("version: 1\nservice: web\n")
    with caplog.at_level(logging.WARNING):
        suite(past)
    assert [record.getMessage().split()[0] for record in caplog.records] == ["unlabeled.key.yaml"]


def test_a_folder_that_is_left_out_of_a_suite_is_pointed_out(tmp_path, caplog):
    exports(tmp_path / "unlabelled", "web", key=False)
    shop().copy_to(tmp_path / "db-full.duckdb")
    (tmp_path / "db-full.key.yaml").write_text("version: 1\nservice: db\n")
    with caplog.at_level(logging.WARNING):
        assert [entry.name for entry in suite(tmp_path)] == ["db-full"]
    assert caplog.messages == [
        "unlabelled is left out; if it is an incident, put unlabelled.key.yaml beside it"
    ]


def test_an_archive_that_is_cut_off_is_an_error_and_no_smaller_suite(past):
    archive = past.with_suffix(".tar")
    shutil.make_archive(past, "tar", past.parent, past.name)
    archive.write_bytes(archive.read_bytes()[:20_000])
    with pytest.raises(InputError, match="cut off"):
        suite(archive)


def test_a_server_offers_them_under_numbers(past):
    offered = OfferedIncidents(Settings(offers=(str(past),)))
    shown = [(one.name, one.description) for one in offered.choices if one.suite == "past"]
    assert shown == [(f"past_0{number}", "") for number in (1, 2, 3, 4)]
    with pytest.raises(ToolError) as refusal:
        offered.choose("cart-leak")
    assert "cart" not in str(refusal.value)
    assert offered.choose("db-full").name == "past_03"


def test_a_key_may_bring_its_own_list_of_causes(tmp_path):
    exports(tmp_path / "outage", "cart", key=False)
    key = "version: 1\nrubric: object_and_cause\nservice: cart\nroot_cause: disk_full\n"
    (tmp_path / "outage.key.yaml").write_text(key + "causes: {disk_full: no space is left, bad_config: ''}")
    with rca_mcp.open_episode(tmp_path / "outage") as episode:
        assert episode.call("get_status").data["causes"] == ["disk_full", "bad_config"]
        episode.call("diagnose", service="deploy/cart", root_cause="Disk full")
        assert episode.call("grade").data["passed"]
    (tmp_path / "outage.key.yaml").write_text(key + "causes: {bad_config: ''}")
    with pytest.raises(InputError, match="causes must include the root_cause disk_full"):
        rca_mcp.open_episode(tmp_path / "outage")


def test_petshop_is_such_a_suite(shared_data):
    entries = suite(shared_data / "petshop.tar.xz")
    assert [entry.name for entry in entries] == [f"incident-{number:02}" for number in range(1, 17)]
    with rca_mcp.open_episode(entries[0].reference) as episode:
        assert episode.incident.key
