"""Opens a lab incident from its YAML and a seed."""

import secrets
from pathlib import Path

from rca_mcp.domain.capabilities import Capabilities
from rca_mcp.domain.vocabulary import lab_vocabulary
from rca_mcp.incident import FRESH_SEEDS, Incident
from rca_mcp.lab.cache import cached
from rca_mcp.lab.draw import LAB_VERSION, ProvenIncident, draw_lab_incident
from rca_mcp.lab.spec import LabDefinition, read_lab_definition
from rca_mcp.lab.system import LabSystem
from rca_mcp.lab.telemetry import load_snapshot


def proven_incident(definition: LabDefinition, seed: int) -> ProvenIncident:
    """From the cache, or else drawn, which takes some ten seconds or more."""
    return cached(definition, seed, lambda: draw_lab_incident(definition, seed))


def open_lab_incident(path: Path, seed: int | None = None) -> Incident:
    """The incident that the YAML at `path` gives for `seed`, or for a fresh one. The caller must close it."""
    definition = read_lab_definition(path)
    seed = secrets.randbelow(FRESH_SEEDS) if seed is None else seed
    return incident_of(definition, seed, proven_incident(definition, seed))


def incident_of(definition: LabDefinition, seed: int, proven: ProvenIncident) -> Incident:
    """An incident that starts from `proven`, with a system and a snapshot of its own. The caller must close it."""
    snapshot = load_snapshot(proven.snapshot)
    return Incident(
        name=definition.name,
        snapshot=snapshot,
        summary=proven.page,
        key=proven.key,
        max_steps=definition.spec.max_steps,
        system=LabSystem(definition.application, proven, snapshot),
        seed=seed,
        generator=LAB_VERSION,
        redrawn=len(proven.rejected),
        capabilities=Capabilities(
            data_grows=True,
            executes_actions=True,
            minutes_per_step=1,
            checks_answers=True,
            complete_history=True,
            cohort_fields=proven.cohort_fields,
        ),
        vocabulary=lab_vocabulary(),
        content_hash=proven.content_hash,
    )
