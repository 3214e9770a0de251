"""Writes RootCauseBench scenarios: the telemetry up to the first page as files, and an answer of four fields."""

import json

from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.exporters.scenario_files import scenario_files
from rca_mcp.exporters.task import ExportTask, UnsupportedIncidentError

_RUBRICS_WITHOUT_A_COMMIT = ("chain", "origin", "object_and_cause")
"""These don't grade the commit, so "none" in their keys may only mean that nobody labelled one."""
NO_LAB = (
    "is solved by reading its repository, and graded on a location and a cohort, none of which RootCauseBench "
    "holds; use --format harbor"
)


def write(task: ExportTask) -> None:
    """Writes the data, the ground truth, and what Harbor needs to run and score the task."""
    answer = _answer(task.key)
    task.write_templates("rootcausebench")
    for name, text in scenario_files(task.incident).items():
        task.write(f"environment/data/{name}", text)
    truth = {
        "scenario": task.folder.name,
        **answer,
        "decoy_deploy_commits": task.key.decoys,
        "notes": task.key.debrief,
    }
    task.write("tests/ground_truth.json", json.dumps(truth, indent=2) + "\n")
    task.write("solution/answer.json", json.dumps(answer, indent=2) + "\n")


def _answer(key: AnswerKey) -> dict[str, object]:
    """The answer in RootCauseBench's fields. Raises `UnsupportedIncidentError` if they can't express it."""
    if key.faults:
        raise UnsupportedIncidentError(NO_LAB)
    if len(key.origins) > 1:
        raise UnsupportedIncidentError(
            f"has {len(key.origins)} origins, and RootCauseBench holds one; use --format harbor"
        )
    if key.rubric in _RUBRICS_WITHOUT_A_COMMIT:
        raise UnsupportedIncidentError("isn't graded on a commit, and RootCauseBench is; use --format harbor")
    return {
        "root_cause_commit": key.origins[0].commit,
        "first_failing_service": key.origins[0].service,
        "blast_radius": key.blast_radius,
        "remediation": key.remediation,
    }
