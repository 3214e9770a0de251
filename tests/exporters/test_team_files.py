"""`--format exports`: a lab incident as a team's files, and its answer checked outside the runtime."""

import json
import os
import subprocess
import sys

import pytest

from rca_mcp import open_episode
from rca_mcp.analysis.cache import attributes_of
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.errors import InputError
from rca_mcp.exporters import export, instances
from rca_mcp.exporters.task import ExportTask
from rca_mcp.exporters.telemetry_files import telemetry_files
from rca_mcp.exporters.witness import WitnessedFault, write_witness
from rca_mcp.files.documents import load_yaml
from rca_mcp.lab import telemetry
from rca_mcp.lab.history import write_repository
from rca_mcp.lab.runtime import changes
from rca_mcp.lab.timeline import Remark
from rca_mcp.snapshot import Snapshot
from tests.exporters.exported import one_task
from tests.lab import kiosk

SEED = 0

SAME_ROWS = {
    "logs": "*",
    "spans": "*",
    "metrics": "ts, service, metric, value, labels",
    "alerts": "ts, service, id, name, severity, state, message",
    "deploys": "ts, service, version, sha, commits, attributes ->> ['by', 'strategy', 'removed_commits']",
    "flags": "*",
    "events": "*",
    "edges": "*",
    "calls": "*",
    "commits": "ts, sha, author, message, files",
}


def run(*words, cwd=None):
    identity = {
        f"GIT_{role}_{part}": "t@t.example" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
    }
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, **identity}
    return subprocess.run(words, cwd=cwd, env=variables, capture_output=True, encoding="utf-8", timeout=300)


def imported(folder):
    path = folder.parent / "imported" / "snapshot.duckdb"
    path.parent.mkdir()
    done = run(
        sys.executable, "-m", "rca_mcp", "import", "telemetry", "--git", "repository", "-o", path, cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return path


def rows_of(snapshot, table):
    def plain(cell):
        is_json = isinstance(cell, str) and cell.startswith('{"')
        return sorted(attributes_of(cell).items()) if is_json else cell

    return sorted(
        repr([*map(plain, row)]) for row in snapshot.rows(f"SELECT {SAME_ROWS[table]} FROM {table}")
    )


def replayed(witness, repository):
    """Without site-packages, so that it can't be using rca_mcp."""
    done = run(sys.executable, "-I", "-S", witness / "replay.py", repository)
    return done.returncode, done.stdout.partition(":")[0].strip()


def kiosk_witness(folder, slip, currency="JPY"):
    system = kiosk.start(commits=kiosk.history(slip))
    visit = next(
        one.visit
        for one in system.run.until(3)
        if one.visit and currency in one.visit.customer.traits.values()
    )
    culprits, flags = [system.history.commits[2].sha], {"remember": False}
    fault = WitnessedFault(
        kiosk.APPLICATION, system.history, system.timeline.workload, flags, culprits, [visit]
    )
    return write_witness(ExportTask(None, None, None, folder), fault)


@pytest.mark.slow
def test_the_files_are_imported_as_the_rows_that_they_were_written_from(tmp_path):
    first, *_, head = (commit.sha for commit in kiosk.history().commits)
    plan = [
        changes.Deploy(600, "orders", head),
        changes.SettingChange(630, "mailer", "mail.key", "order"),
        changes.Deploy(780, "orders", first, by="on-call"),
    ]
    system = kiosk.start(
        plan, remarks=(Remark(700, "ticket", "support", 'It says "é",\nagain.', None, {"n": "1"}),)
    )
    snapshot, task = telemetry.new_snapshot(), ExportTask(None, None, None, tmp_path / "incident")
    with telemetry.lab_writer(snapshot) as writer:
        writer.write([*system.instrumentation.first_rows(), *system.rows_until(20)])
        telemetry.write_code(writer, system.history, kiosk.START)
    write_repository(system.history, task.folder / "repository")
    for name, text in telemetry_files(snapshot).items():
        task.write(f"telemetry/{name}", text)
    copy = Snapshot.open(imported(task.folder))
    for table in SAME_ROWS:
        assert rows_of(copy, table) == rows_of(snapshot, table) != [], table
    snapshot.close(), copy.close()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slip", "reason"),
    [
        ('{"EUR": 100}', "the status is 500, not 200; it raised an exception in orders: KeyError('JPY')"),
        ('{"EUR": 100, "JPY": 100}', "body.total is"),
        (
            'type("Units", (), {"__getitem__": lambda _, name: sum(0 for _ in range(9000)) + 1})()',
            "lines of Python",
        ),
    ],
)
def test_the_witness_says_how_it_is_harmed(tmp_path, slip, reason):
    assert kiosk_witness(tmp_path / "witness", slip)
    write_repository(kiosk.history(slip), tmp_path / "repository")
    assert reason in run(sys.executable, tmp_path / "witness/replay.py", tmp_path / "repository").stdout
    assert replayed(tmp_path / "witness", tmp_path) == (2, "")


@pytest.mark.slow
def test_a_visit_that_shows_no_harm_is_not_written_as_a_witness(tmp_path):
    assert not kiosk_witness(tmp_path / "witness", '{"EUR": 100}', currency="EUR")
    assert not (tmp_path / "witness").exists()


def test_only_the_labs_incidents_can_be_exported_so(tmp_path):
    with pytest.raises(InputError, match="only those have a repository"):
        export(instances("oncall_easy", range(1)), "exports", tmp_path / "out")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """One mechanism of `lab_hard`, so that whatever the seed draws has a commit to revert."""
    folder = tmp_path_factory.mktemp("exports")
    (folder / "cohort.yaml").write_text("version: 1\nlab: {application: shop, mechanisms: {cohort: 1}}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RCA_MCP_CACHE", str(folder / "cache"))
        yield one_task(folder / "cohort.yaml", "exports", folder / "out", SEED)


@pytest.mark.slow
def test_the_witness_is_harmed_at_the_culprit_whose_tests_pass_and_sound_after_git_revert(exported, tmp_path):
    (fault,) = load_yaml(exported.with_suffix(".key.yaml"), AnswerKey).faults
    witness, clone = exported.with_suffix(".witness-1"), tmp_path / "clone"
    culprit = json.loads((witness / "witness.json").read_text(encoding="utf-8"))["revert"]
    assert culprit in fault.commits
    assert run("git", "clone", exported / "repository", clone).returncode == 0
    assert run("git", "checkout", culprit, cwd=clone).returncode == 0
    tests = run(sys.executable, "-m", "pytest", "-q", cwd=clone)
    assert tests.returncode == 0 and " passed" in tests.stdout, tests.stdout
    assert replayed(witness, clone) == (1, "harmed")
    assert run("git", "revert", "--no-edit", culprit, cwd=clone).returncode == 0
    assert replayed(witness, clone) == (0, "sound")


@pytest.mark.slow
def test_the_import_gives_the_same_findings_and_the_folder_holds_no_answer(exported):
    assert {path.name for path in exported.iterdir()} == {"page.txt", "repository", "telemetry"}
    assert "cohort" not in exported.name
    definition = exported.parents[1] / "cohort.yaml"
    with open_episode(definition, seed=SEED) as lab, open_episode(imported(exported)) as copy:
        key = lab.incident.key
        service = key.faults[0].services[0]
        findings = [
            ("check_logs", {}, "patterns", ("service", "template", "count", "change")),
            ("check_logs", {"view": "cohorts"}, "cohorts", ("service", "field", "value")),
            ("check_metrics", {}, "series", ("service", "metric", "changed_at")),
            ("check_changes", {"since": "6h"}, "changes", ("ts", "kind", "service", "commits")),
            ("query_commits", {"service": service}, "commits", ("sha",)),
        ]
        for tool, arguments, listing, fields in findings:
            ours, theirs = (one.peek(tool, **arguments).data[listing] for one in (lab, copy))
            assert [[row.get(name) for name in fields] for row in theirs] == [
                [row.get(name) for name in fields] for row in ours
            ], tool
        for evidence in key.evidence:
            assert evidence.shows in copy.peek(evidence.tool, **evidence.arguments).text
