"""Writes a lab incident as its team would have it: a git repository, and exports from its monitoring.

What gives the answer away, the key and the witnesses, goes beside the incident's folder.
"""

from dataclasses import replace

from rca_mcp.exporters.serialization import as_yaml
from rca_mcp.exporters.task import ExportTask, UnsupportedIncidentError
from rca_mcp.exporters.telemetry_files import telemetry_files
from rca_mcp.exporters.witness import WitnessedFault, write_witness
from rca_mcp.lab.history import write_repository
from rca_mcp.lab.judging import unpacked
from rca_mcp.lab.system import LabSystem
from rca_mcp.text import one_line


def write(task: ExportTask) -> None:
    """Writes the folder, `FOLDER.key.yaml`, and `FOLDER.witness-N` for each fault that a replay can show."""
    system = task.incident.system
    if not isinstance(system, LabSystem):
        raise UnsupportedIncidentError("is not one of the lab's, and only those have a repository")
    write_repository(system.history, task.folder / "repository")
    for name, text in telemetry_files(task.incident.snapshot).items():
        task.write(f"telemetry/{name}", text)
    task.write("page.txt", f"{task.incident.summary}\n")

    proven, name = system.proven, task.folder.name
    flags = unpacked(proven.actual).flags
    remarks = [
        f"The answer to {name}, which is {one_line(task.entry.name)} with the seed {task.incident.seed}."
    ]
    for number, (fault, visits) in enumerate(zip(task.key.faults, proven.witness_visits, strict=False), 1):
        folder = task.folder.with_name(f"{name}.witness-{number}")
        witnessed = WitnessedFault(
            system.application, system.history, proven.timeline.workload, flags, fault.commits, visits
        )
        if not fault.commits:
            remarks.append(f"Fault {number} has no commit to revert, and so no witness to replay.")
        elif visits and write_witness(replace(task, folder=folder), witnessed):
            remarks.append(f"{folder.name} replays a visit that fault {number} harms.")
        else:
            remarks.append(
                f"Fault {number} needs load, time or a network to do harm, so it has no witness to replay."
            )
    key = as_yaml(task.key.model_dump(mode="json", exclude_defaults=True) | {"version": task.key.version})
    replace(task, folder=task.folder.parent).write(
        f"{name}.key.yaml", [*(f"# {one}\n" for one in remarks), key]
    )
