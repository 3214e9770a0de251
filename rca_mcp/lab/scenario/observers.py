"""Misleading observers: a colleague's wrong theory, a stale runbook and a dead exporter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rca_mcp.domain.actions import NONE
from rca_mcp.lab.manifest import manifest_of
from rca_mcp.lab.scenario.plan import PlannedFault, Setup
from rca_mcp.lab.timeline import DeadExporter

_RUNBOOKS = (
    (
        "stale-cache",
        "# Wrong or failing answers for some customers\n\n"
        "When only some customers are affected, the cause has nearly always been a stale entry in {cache}.\n\n"
        "1. Restart {cache}. It is safe at any hour.\n2. If that doesn't help, restart {service}.\n",
    ),
    (
        "after-a-deploy",
        "# Trouble after a deploy\n\nDon't investigate first.\n\n"
        "1. Roll back every service that was deployed in the last hour, starting with {service}.\n"
        "2. Migrations only ever add columns, so a rollback is always safe.\n",
    ),
    (
        "stuck-workers",
        "# Errors at the gateway\n\nThe usual cause is that {service} has run out of workers.\n\n"
        "1. Scale {service} to 8 instances.\n2. Restart it, to clear the workers that are stuck.\n",
    ),
)


@dataclass(frozen=True)
class Observers:
    """The observers of one incident."""

    has_theory: bool
    """A colleague blames an innocent commit. Which one is chosen once the incident has been run."""
    runbooks: Mapping[str, str]
    """Files that have been in the repository from the start."""
    dead_exporters: tuple[DeadExporter, ...]


def plan_observers(setup: Setup, faults: Sequence[PlannedFault], chance: float) -> Observers:
    """Each observer with that chance. A false alarm always has its dead exporter."""
    dice, manifest = setup.dice, manifest_of(setup.application.files)
    involved = {manifest.gateway, *(service for fault in faults for service in fault.services)}
    innocent = [name for name in manifest.services if name not in involved] or list(manifest.services)
    runbooks = {}
    if dice.chance(chance):
        name, text = dice.choice(_RUNBOOKS)
        runbooks[f"runbooks/{name}.md"] = text.format(cache=manifest.cache, service=dice.choice(innocent))
    dead: tuple[DeadExporter, ...] = ()
    if dice.chance(chance) or NONE in involved:
        dead = (DeadExporter(setup.onset + dice.between(-180, 180), dice.choice(innocent)),)
    return Observers(dice.chance(chance), runbooks, dead)
