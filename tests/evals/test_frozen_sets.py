"""Freezing a set of instances, and what a run on it says about itself."""

import json
import shutil
from pathlib import Path

import pytest

import rca_mcp
from rca_mcp import frozen_set
from rca_mcp.cli import main
from rca_mcp.evals.loading import load_results
from rca_mcp.files.packaged import GRADERS, INCIDENTS
from rca_mcp.frozen_set import load_frozen_set
from tests.evals.running import DISK, lines, run_eval
from tests.exporters.exported import recorded

SAMPLE = Path(__file__).parents[1] / "released" / "frozen-set-1" / "sample_v1.yaml"
ORACLE = "--agent", "oracle"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A whole run on the released sample."""
    folder = tmp_path_factory.mktemp("frozen") / "run"
    assert run_eval(folder, *ORACLE, suite=SAMPLE) == 0
    return folder


@pytest.fixture
def built_in(tmp_path, monkeypatch):
    (folder := tmp_path / "sets").mkdir()
    monkeypatch.setattr(frozen_set, "BUILT_IN_SETS", folder)
    return shutil.copy(SAMPLE, folder)


def standing(*paths, rubric=None):
    (found,) = load_results(paths, rubric).frozen_sets
    return found


def edited(run, folder, change):
    """A copy of `run` whose results `change` has replaced."""
    shutil.copytree(run, folder)
    (folder / "results.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in change(lines(run))))
    return folder


def test_a_manifest_of_version_1_is_played_whole_and_every_report_says_so(played, tmp_path, capsys):
    assert [(one["suite"], one["incident"], one["seed"]) for one in lines(played)] == [
        ("sample_v1", DISK, 3),
        ("sample_v1", DISK, 4),
        ("sample_v1", "oncall_easy", 9),
    ]
    digest = load_frozen_set(SAMPLE).digest
    assert digest == "26d8b2fac82a"
    assert run_eval(played, *ORACLE, "--json", suite=SAMPLE) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["planned"], summary["warnings"]) == (3, [])
    assert [(one["complete"], one["comparable"]) for one in summary["frozen_sets"]] == [(True, True)]
    assert main(["report", str(played), "--format", "markdown"]) == 0
    assert f"| oracle | {digest} | 3 of 3 | yes | yes |" in capsys.readouterr().out
    assert main(["report", str(played), "--format", "csv"]) == 0
    assert "complete and comparable" in capsys.readouterr().err
    assert main(["report", str(played), "-o", str(tmp_path / "report.html")]) == 0
    assert "complete and comparable" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"content_hash": "0" * 16}, "another content hash"),
        ({"content_hash": None}, "another content hash"),
        ({"mode": "practice"}, "no exam rules"),
        ({"rubric": "origin"}, "another rubric"),
        ({"rubric_revision": 99}, "another rubric or revision"),
        ({"max_steps": 500}, "another step limit"),
    ],
)
def test_one_episode_by_other_rules_is_named(played, tmp_path, fields, reason):
    run = edited(played, tmp_path / "run", lambda results: [results[0] | fields, *results[1:]])
    found = standing(run)
    assert (found.complete, found.comparable) == (True, False)
    assert len(found.reasons) == 1 and reason in found.reasons[0] and f"{DISK} (seed 3)" in found.reasons[0]
    assert found.sentence in load_results([run]).warnings


def test_picking_among_instances_or_attempts_is_not_comparable(played, tmp_path):
    retried = edited(played, tmp_path / "a", lambda results: [*results, results[0] | {"attempt": 2}])
    assert (standing(retried).played, standing(retried).complete) == (1, False)
    swapped = edited(played, tmp_path / "b", lambda results: [results[0] | {"seed": 5}, *results[1:]])
    assert ["missing for 1 of its 3" in one or "no place" in one for one in standing(swapped).reasons] == [
        True
    ] * 2


@pytest.mark.slow
def test_a_rubric_that_takes_the_name_of_the_sets_own_is_not_comparable(played, tmp_path):
    own = shutil.copy(GRADERS / "triage.yaml", tmp_path)
    assert "--rubric" in standing(played, rubric=own).reasons[0]
    assert run_eval(tmp_path / "run", *ORACLE, "--seeds", "3", "--rubric", own, suite=SAMPLE) == 0
    assert "--rubric" in standing(tmp_path / "run").reasons[-1]


@pytest.mark.slow
def test_a_built_in_set_runs_by_its_name_and_a_part_is_finished_by_the_whole(built_in, tmp_path, capsys):
    assert run_eval(tmp_path / "run", *ORACLE, "--seeds", "4:10", suite="sample_v1") == 0
    assert f"a score is missing for 1 of its 3 instances ({DISK} (seed 3))" in capsys.readouterr().out
    assert run_eval(tmp_path / "run", *ORACLE, suite="sample_v1") == 0
    assert "1 played, 2 from before" in capsys.readouterr().err
    # Results that came without their plan are held to the built-in manifest.
    assert standing(shutil.copy(tmp_path / "run/results.jsonl", tmp_path)).comparable
    assert main(["list"]) == 0 and "sample_v1 is a frozen set of 3 instances" in capsys.readouterr().out
    assert main(["list", "sample_v1", "--json"]) == 0
    assert [one["instances"] for one in json.loads(capsys.readouterr().out)] == [2, 1]


def test_a_manifest_that_takes_a_built_in_name_is_found_out(played, built_in):
    Path(built_in).write_text(SAMPLE.read_text().replace('"seed": 9', '"seed": 10'))
    assert standing(played).reasons == ("its manifest is not that of the built-in sample_v1",)


@pytest.mark.slow
def test_a_set_of_ones_own_incidents_moves_with_its_folder_and_a_change_is_found(tmp_path, capsys):
    (own := tmp_path / "old" / "incidents").mkdir(parents=True)
    shutil.copy(INCIDENTS / f"{DISK}.yaml", own / "it's: ours ✓.yaml")
    recorded(own / "march.duckdb")
    freeze = ["freeze", str(own), "--seeds", "7", "-o", str(own.parent / "ours_v1.yaml")]
    assert main(freeze) == 0
    assert main(freeze) == 2 and "never changes" in capsys.readouterr().err
    manifest = own.parent.rename(tmp_path / "new") / "ours_v1.yaml"
    assert {one.seed for one in load_frozen_set(manifest).instances} == {7, None}
    assert run_eval(tmp_path / "run", *ORACLE, suite=manifest) == 0
    assert standing(tmp_path / "run").comparable and main(["prepare", str(manifest)]) == 0

    key = manifest.parent / "incidents/march.key.yaml"
    key.write_text(key.read_text().replace('"db"', '"api"'))
    assert main(["prepare", str(manifest)]) == 1
    assert "of march is not the manifest's" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", ":1: version"),
        ('"oncall_easy"', '"oncall_eazy"', ":6: instances.2.incident: must be built in"),
        ('"seed": 4', '"seed": 3', "seed 3 of easy_disk_full twice"),
        ('"seed": 9', '"seed": null', ":6: instances.2.seed: must be null for a recorded"),
        ("instances:", "paths: {oncall_easy: gone.yaml}\ninstances:", ":3: paths.oncall_easy: no incident"),
        ("instances:", "paths: {oncall_easy: set.yaml}\ninstances:", "must be one incident"),
    ],
)
def test_a_bad_manifest_gets_its_line_and_cause(tmp_path, capsys, old, new, cause):
    (tmp_path / "set.yaml").write_text(SAMPLE.read_text().replace(old, new))
    assert main(["list", str(tmp_path / "set.yaml")]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_audit_and_export_take_the_sets_own_instances(tmp_path, capsys):
    main(["audit", str(SAMPLE), "--json"])
    assert [group["incidents"] for group in json.loads(capsys.readouterr().out)["groups"]] == [2, 1]
    assert main(["export", str(SAMPLE), "--format", "rootcausebench", "-o", str(tmp_path), "--json"]) == 0
    assert [one["seed"] for one in json.loads(capsys.readouterr().out)["incidents"]] == [3, 4, 9]


def test_a_set_has_only_its_own_seeds_and_is_no_incident(tmp_path, capsys):
    for options, cause in (
        (["--seeds", "0:3"], "none of these seeds"),
        (["--fresh-seeds", 2], "its own seeds"),
    ):
        assert run_eval(tmp_path / "run", *ORACLE, *options, suite=SAMPLE) == 2
        assert cause in capsys.readouterr().err
    with pytest.raises(rca_mcp.InputError, match="is a frozen set"):
        rca_mcp.open_episode(SAMPLE)
