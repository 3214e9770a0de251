"""`prepare` and `freeze` on lab incidents. The cache is real, and the draw is a stand-in unless it is the subject."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest

from rca_mcp.cli import main
from rca_mcp.errors import InputError, RcaError
from rca_mcp.frozen_set import load_frozen_set
from rca_mcp.lab import cache
from rca_mcp.lab.draw_processes import DrawProcesses
from tests import small_lab

UNPROVABLE = 13
SPEC = "version: 1\nmax_steps: 70\nlab: {application: shop, mechanisms: {cohort: 1}}\n"


@pytest.fixture
def ours(tmp_path):
    (path := tmp_path / "ours.yaml").write_text(SPEC)
    return path


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """The seeds that have been drawn."""
    seeds = []

    def draw(_self, _path, seed):
        seeds.append(seed)
        if seed == UNPROVABLE:
            raise InputError("none of 24 draws could be proven")
        return SimpleNamespace(key=small_lab.key_of(small_lab.FALSE_ALARM), content_hash=f"{seed:016x}")

    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "load_findings", lambda _: SimpleNamespace(model_dump_json=str))
    monkeypatch.setattr(DrawProcesses, "draw", draw)
    return seeds


def test_only_what_the_cache_lacks_or_has_damaged_is_drawn(ours, drawn, tmp_path, capsys):
    assert main(["prepare", str(ours), "--seeds", "0:2"]) == 0
    assert "2 of 2 instances ready, 2 of them drawn now" in capsys.readouterr().out
    next((tmp_path / "cache").glob("*.lab")).write_bytes(b"cut")
    assert main(["prepare", str(ours), "--seeds", "0:3", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["instances"], summary["drawn"], len(drawn)) == (3, 2, 4)
    assert summary["bytes"] == sum(file.stat().st_size for file in (tmp_path / "cache").glob("*.lab"))
    # With nothing to draw, no cluster is needed.
    assert main(["prepare", str(ours), "--seeds", "0:3", "--ray", "not an address"]) == 0


def test_jobs_draw_at_the_same_time(ours, drawn, monkeypatch):
    meeting, draw = threading.Barrier(3, timeout=30), DrawProcesses.draw
    monkeypatch.setattr(DrawProcesses, "draw", lambda *given: (meeting.wait(), draw(*given))[1])
    # Files whose names begin alike share a lock, and these must not.
    monkeypatch.setattr(cache, "_secret", lambda _, seed: bytes([seed]))
    assert main(["prepare", str(ours), "--seeds", "0:3", "--jobs", "3"]) == 0


def test_a_seed_that_fails_is_named_and_costs_no_other(ours, drawn, tmp_path, capsys):
    assert main(["prepare", str(ours), "--seeds", "12:15"]) == 1
    printed = capsys.readouterr()
    assert "ours, seed 13: none of 24" in printed.err and "2 of 3 instances ready" in printed.out
    assert main(["freeze", str(ours), "--seeds", "12:15", "-o", str(tmp_path / "set.yaml")]) == 1
    assert not (tmp_path / "set.yaml").exists()


def test_a_manifest_is_written_from_the_draws_and_prepares_its_own_seeds(ours, drawn, tmp_path, monkeypatch):
    manifest = tmp_path / "set.yaml"
    assert main(["freeze", str(ours), "--seeds", "4:6", "-o", str(manifest)]) == 0
    rows = [
        (one.seed, one.content_hash[-1], one.rubric, one.max_steps)
        for one in load_frozen_set(manifest).instances
    ]
    assert rows == [(4, "4", "lab", 70), (5, "5", "lab", 70)]
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path / "elsewhere"))
    assert main(["prepare", str(manifest)]) == 0
    assert sorted(drawn) == [4, 4, 5, 5]


@pytest.mark.slow
def test_a_cache_that_would_not_keep_the_draws_stops_them(ours, drawn, monkeypatch, capsys):
    def refusal(suite=ours):
        assert main(["prepare", str(suite), "--seeds", "0:500", "--jobs", "1"]) != 0
        return capsys.readouterr().err

    assert "no other kind needs preparing" in refusal("oncall")
    with monkeypatch.context() as patch:
        patch.setattr(cache, "max_cache_bytes", lambda: 1)
        assert "the cache" in refusal()
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(ours / "below_a_file"))
    assert "did not keep" in refusal()
    assert len(drawn) < 100
    monkeypatch.setenv(cache.SIZE_VARIABLE, "lots")
    assert "whole number of gigabytes" in refusal()
    monkeypatch.setenv(cache.FOLDER_VARIABLE, "off")
    assert "nothing would be kept" in refusal()


@pytest.mark.slow
def test_a_child_process_hands_back_its_error(ours):
    ours.write_text(SPEC.replace("shop", "shoq"))
    with pytest.raises(InputError, match=r"ours\.yaml:3: lab\.application"):
        DrawProcesses(1).draw(ours, 0)


@pytest.mark.slow
def test_closing_ends_the_running_draw_and_refuses_the_waiting_one(ours):
    def children():
        return [one for one in psutil.Process().children() if one not in others]

    others, processes = psutil.Process().children(), DrawProcesses(1)
    with ThreadPoolExecutor(2) as threads:
        draws = [threads.submit(processes.draw, ours, seed) for seed in (1, 2)]
        while not children():
            assert not any(draw.done() for draw in draws)
        processes.close()
    assert [type(draw.exception()) for draw in draws] == [RcaError] * 2
    assert sorted("stopped" in str(draw.exception()) for draw in draws) == [False, True] and not children()
