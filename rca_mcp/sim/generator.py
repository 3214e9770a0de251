"""Draws an incident until one is proven."""

import secrets
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from rca_mcp.errors import InputError
from rca_mcp.incident import Incident
from rca_mcp.sim.answer import answer_key, fixes_of
from rca_mcp.sim.chance import Chance
from rca_mcp.sim.draft import UnprovenError
from rca_mcp.sim.library import faults, names
from rca_mcp.sim.live import Live
from rca_mcp.sim.plot import draft_incident
from rca_mcp.sim.proof import prove
from rca_mcp.sim.spec import FaultSpec, Script, read_script
from rca_mcp.sim.storm import draft_storm
from rca_mcp.sim.telemetry import Telemetry
from rca_mcp.snapshot import Snapshot

VERSION = 1
"""Grows whenever a name and seed come to give another incident than before."""
MAX_DRAWS = 30
FRESH_SEEDS = 2**31


@dataclass(frozen=True)
class Simulation:
    """A proven incident, and why each draw before it was rejected."""

    incident: Incident
    redrawn: tuple[str, ...]


def fault_names() -> list[str]:
    """The faults that `generate` can be made to draw."""
    return list(faults())


def simulate(path: Path, seed: int | None = None) -> Incident:
    """The incident that the YAML at `path` gives for `seed`; by default its own seed, else a fresh one."""
    return generate(path, seed).incident


def generate(path: Path, seed: int | None = None, *, fault: str | None = None) -> Simulation:
    """As `simulate`. With `fault`, that is the one thing that goes wrong."""
    script = read_script(path) if fault is None else _forcing(fault, read_script(path))
    if seed is None:
        seed = secrets.randbelow(FRESH_SEEDS) if script.spec.seed is None else script.spec.seed
    redrawn: list[str] = []
    for draw in range(MAX_DRAWS):
        try:
            incident = _draw(script, Chance(f"{VERSION}/{script.name}/{seed}/{draw}"))
            return Simulation(replace(incident, seed=seed), tuple(redrawn))
        except UnprovenError as reason:
            redrawn.append(str(reason))
    ((usual, _),) = Counter(redrawn).most_common(1)
    cause = (
        f"none of {MAX_DRAWS} draws could be proven: {usual}; change the faults, their values or the topology"
    )
    raise script.file.mistake(("faults",), cause)


def _forcing(fault: str, script: Script) -> Script:
    if fault not in faults():
        raise InputError(f"there is no fault {fault}; choose from {', '.join(faults())}")
    if script.spec.suite == "alertstorm":
        raise InputError(f"{script.name} draws its own faults; force one on an oncall incident")
    update = {"faults": (FaultSpec(fault=fault),), "evidence": (), "fixes": ()}
    return replace(script, spec=script.spec.model_copy(update=update))


def _draw(script: Script, chance: Chance) -> Incident:
    draft = (draft_storm if script.spec.suite == "alertstorm" else draft_incident)(script, chance)
    proof = prove(draft)
    live = Live(draft, proof)
    untouched, fixed = live.rehearse(fixes_of(draft, live.wedged))
    if untouched > 0 and not draft.is_false_alarm:
        raise UnprovenError("a fault goes away by itself")
    if fixed < 1:
        raise UnprovenError("the fixes bring no lasting recovery")
    telemetry = Telemetry(live)
    summary = telemetry.monitors.page()
    key = answer_key(draft, proof, live.wedged, telemetry.monitors.noise(proof))
    return Incident(
        name=script.name,
        snapshot=Snapshot.in_memory(telemetry),
        summary=summary,
        key=key,
        max_steps=script.tier.max_steps,
        system=live,
        teams=names().teams,
        generator=VERSION,
    )
