"""Writes Harbor tasks, in which the agent has a shell and calls an exam server in a second container."""

import json
import shlex
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

import tomlkit

from rca_mcp import catalogue
from rca_mcp.agents.oracle import moves
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.exporters.serialization import as_yaml
from rca_mcp.exporters.task import ExportTask, UnsupportedIncidentError, template
from rca_mcp.exporters.wheel import own_wheel
from rca_mcp.files.packaged import GRADERS

_SERVER = "environment/server"
# Only the task's own containers reach the port. A token would guard nothing, since the agent must hold it.
_SERVE = "rca-mcp serve --exam --record transcripts --transport http --host 0.0.0.0 --port 8000 --no-auth"
_DOCKERFILE = """\
# The exam server. It knows the answer, so nothing in this folder may reach the agent's image.
FROM python:{python}-slim
WORKDIR /srv
COPY package package
RUN pip install --no-cache-dir --constraint package/constraints.txt package/{wheel}
COPY . .
{preparation}CMD {command}
"""
_LAB_SECONDS = {"agent": 3600.0, "grade": 1200.0, "build": 1200.0}
"""A lab incident has more steps, is drawn in the build, and its grade runs the system on for each action."""
_APPLICATION_PARTS = ("application.yaml", "traffic", "slips.json", "features", "repo")


def write(task: ExportTask) -> None:
    """Writes the instruction, both containers, the verifier and the oracle's solution."""
    if not (GRADERS / f"{task.key.rubric}.yaml").is_file():
        raise UnsupportedIncidentError(
            f"is graded by {task.key.rubric}, which a task's server lacks; name a built-in rubric"
        )
    task.write_templates("harbor")
    # The verifier gets its own copy of the client, so that it runs nothing that the agent could have touched.
    task.write("tests/rca.py", template("harbor", "environment/rca.py"))
    task.write("solution/solve.sh", _solution(task.key))
    if task.entry.in_lab:
        _write_lab_server(task)
    else:
        _write_server(task, _simulated(task) if task.entry.seeded else _recorded(task))


def _write_server(task: ExportTask, incident_options: list[str], preparation: str = "") -> None:
    """Writes the server's Dockerfile, with this installation as a wheel for it to install."""
    wheel = own_wheel()
    task.place(f"{_SERVER}/package/{wheel.name}").write_bytes(wheel.content)
    task.write(f"{_SERVER}/package/constraints.txt", wheel.constraints)
    # As a JSON list, CMD passes through no shell and has no variables.
    command = json.dumps([*_SERVE.split(), *incident_options])
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    text = _DOCKERFILE.format(python=python, wheel=wheel.name, preparation=preparation, command=command)
    task.write(f"{_SERVER}/Dockerfile", text)


def _write_lab_server(task: ExportTask) -> None:
    """Writes a server whose image draws the incident as it is built, and gives the task the time that it needs."""
    reference, seed = task.entry.reference, str(task.incident.seed)
    if Path(reference).suffix:
        reference = _copy_lab_incident(task)
    prepare = json.dumps(["rca-mcp", "prepare", reference, "--seeds", seed])
    preparation = f"ENV RCA_MCP_CACHE=/srv/cache\nRUN {prepare}\n"
    _write_server(task, ["--incident", reference, "--seed", seed], preparation)
    settings: Any = tomlkit.parse(task.place("task.toml").read_text(encoding="utf-8"))
    settings["agent"]["timeout_sec"] = _LAB_SECONDS["agent"]
    settings["environment"]["build_timeout_sec"] = _LAB_SECONDS["build"]
    for verifying in (settings["verifier"], *settings["verifier"]["collect"]):
        verifying["timeout_sec"] = _LAB_SECONDS["grade"]
    task.write("task.toml", tomlkit.dumps(settings))


def _copy_lab_incident(task: ExportTask) -> str:
    """Copies a user's YAML under its own name, and its application unless that is built in. Returns its path."""
    from rca_mcp.lab.application import APPLICATIONS
    from rca_mcp.lab.spec import read_lab_definition

    source = catalogue.lab_file(task.entry.reference)
    assert source
    definition = read_lab_definition(source)
    document, folder = definition.spec.model_dump(mode="json"), definition.application.folder
    if folder.parent == APPLICATIONS.resolve():
        document["lab"]["application"] = folder.name
    else:
        document["lab"]["application"] = f"applications/{folder.name}"
        for part in (folder / name for name in _APPLICATION_PARTS):
            target = task.place(f"{_SERVER}/incident/applications/{folder.name}/{part.name}")
            if part.is_dir():
                shutil.copytree(part, target, ignore=shutil.ignore_patterns("__pycache__", ".git"))
            elif part.exists():
                shutil.copyfile(part, target)
    reference = f"incident/{definition.name}.yaml"
    task.write(f"{_SERVER}/{reference}", as_yaml(document))
    return reference


def _simulated(task: ExportTask) -> list[str]:
    """Returns the `serve` options for this incident and seed.

    A user's YAML is copied into the task under the same name, because the name is part of the random seed.
    """
    reference = task.entry.reference
    if Path(reference).suffix:
        source, reference = Path(reference), f"incident/{task.incident.name}.yaml"
        task.write(f"{_SERVER}/{reference}", as_yaml(_self_contained(source)))
    return ["--incident", reference, "--seed", str(task.incident.seed)]


def _self_contained(path: Path) -> dict[str, Any]:
    """An incident's YAML, with the topology, diffs and faults that it refers to written into it."""
    from rca_mcp.sim.definition import read_definition

    return read_definition(path).self_contained()


def _recorded(task: ExportTask) -> list[str]:
    """Copies the snapshot and answer key into the task, and returns the `serve` options for them.

    A snapshot file doesn't hold the text that paged the agent, so that is added to the instruction.
    """
    # Transcripts name the incident after its file, and reports group by that name.
    stem = f"incident/{task.folder.name}"
    task.incident.snapshot.copy_to(task.place(f"{_SERVER}/{stem}.duckdb"))
    task.write(f"{_SERVER}/{stem}.key.yaml", as_yaml(task.key.model_dump(mode="json")))
    if task.incident.summary:
        page = textwrap.indent(task.incident.summary, "    ")
        task.write("instruction.md", f"{template('harbor', 'instruction.md')}\nThe page reads:\n\n{page}\n")
    return ["--incident", f"{stem}.duckdb"]


def _solution(key: AnswerKey) -> str:
    """A shell script that makes the oracle's calls."""
    calls = [shlex.join(["rca", tool, json.dumps(arguments)]) for tool, arguments in moves(key)]
    return "\n".join(["#!/bin/sh", "set -e", *calls, "rca grade", ""])
