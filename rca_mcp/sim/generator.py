"""Makes a simulated incident from a YAML file and a seed, drawing scenarios until one passes its proof."""

import secrets
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.capabilities import SIMULATED
from rca_mcp.errors import InputError, ToolError
from rca_mcp.incident import FRESH_SEEDS, Incident
from rca_mcp.sim.answer import answer_key, fixes_of
from rca_mcp.sim.content_hash import content_hash
from rca_mcp.sim.definition import IncidentDefinition, read_definition
from rca_mcp.sim.library.fault_checks import unknown
from rca_mcp.sim.library.shipped import faults, names
from rca_mcp.sim.model.rng import SeededRng
from rca_mcp.sim.proof import Proof, prove
from rca_mcp.sim.scenarios.alert_storm import build_alert_storm
from rca_mcp.sim.scenarios.builder import build_scenario
from rca_mcp.sim.scenarios.scenario import Scenario, UnprovenError
from rca_mcp.sim.simulated_system import SimulatedSystem
from rca_mcp.sim.spec import FaultSpec
from rca_mcp.sim.telemetry import Telemetry
from rca_mcp.snapshot import Snapshot

VERSION = 1
"""The generator's version. It seeds every draw, so changing it would change every released incident."""
MAX_DRAWS = 30
REMEMBERED_DRAWS = 8
"""Several attempts at one seed, as in an evaluation or a group of rollouts, share one proof."""


@dataclass(frozen=True)
class ProvenScenario:
    """A scenario that passed its proof, with its page and answer key. Episodes share it and never change it."""

    scenario: Scenario
    proof: Proof
    page: str
    key: AnswerKey
    redrawn: int
    content_hash: str


def fault_names() -> list[str]:
    """The faults that `simulate` can be made to draw."""
    return list(faults())


def simulate(path: Path, seed: int | None = None, *, fault: str | None = None) -> Incident:
    """The incident that the YAML at `path` gives for `seed`: by default its own seed, else a fresh one.

    With `fault`, that is the one thing that goes wrong.
    """
    definition = read_definition(path) if fault is None else _forcing(fault, read_definition(path))
    if seed is None:
        seed = secrets.randbelow(FRESH_SEEDS) if definition.spec.seed is None else definition.spec.seed
    proven = draw_until_proven(definition, seed)
    simulation = SimulatedSystem(proven.scenario, proven.proof)
    return Incident(
        name=definition.name,
        snapshot=Snapshot.in_memory(Telemetry(simulation), synthetic=True),
        summary=proven.page,
        key=proven.key,
        max_steps=definition.tier.max_steps,
        system=simulation,
        teams=names().teams,
        seed=seed,
        generator=VERSION,
        redrawn=proven.redrawn,
        capabilities=SIMULATED,
        content_hash=proven.content_hash,
        vocabulary=definition.library.vocabulary,
    )


@lru_cache(REMEMBERED_DRAWS)
def draw_until_proven(definition: IncidentDefinition, seed: int) -> ProvenScenario:
    """The first scenario of `seed` that passes its proof, or an `InputError` with the commonest reason for
    failing.
    """
    reasons: Counter[str] = Counter()
    for redrawn in range(MAX_DRAWS):
        try:
            # A user's formulas may set any value, such as no replicas.
            with (
                np.errstate(divide="raise", invalid="raise", over="raise")
                if definition.own_faults
                else nullcontext()
            ):
                return _draw(definition, seed, redrawn)
        except ArithmeticError:
            reasons["a fault sets a parameter to a value that the model can't compute with"] += 1
        except UnprovenError as reason:
            reasons[str(reason)] += 1
    ((usual, _),) = reasons.most_common(1)
    cause = (
        f"none of {MAX_DRAWS} draws could be proven: {usual}; change the faults, their values or the topology"
    )
    raise definition.file.mistake(("faults",), cause)


def _forcing(fault: str, definition: IncidentDefinition) -> IncidentDefinition:
    """`definition` with `fault` as its only fault."""
    if fault not in definition.library.faults:
        raise InputError(unknown(fault, definition.library.faults, "fault"))
    if definition.spec.alert_storm:
        raise InputError(f"{definition.name} draws its own faults; force one on an oncall incident")
    update = {"faults": (FaultSpec(fault=fault),), "evidence": (), "fixes": ()}
    return replace(
        definition, name=f"{definition.name}+{fault}", spec=definition.spec.model_copy(update=update)
    )


def _draw(definition: IncidentDefinition, seed: int, redrawn: int) -> ProvenScenario:
    """One attempt: builds a scenario, proves it and checks its fixes, or raises `UnprovenError`."""
    rng = SeededRng(f"{VERSION}/{definition.name}/{seed}/{redrawn}")
    scenario = (build_alert_storm if definition.spec.alert_storm else build_scenario)(definition, rng)
    proof = prove(scenario)
    simulation = SimulatedSystem(scenario, proof)
    try:
        untouched, fixed = simulation.dry_run(fixes_of(scenario, simulation.stuck))
    except ToolError as refusal:
        raise UnprovenError(f"a fix is refused ({refusal})") from refusal
    if untouched > 0 and not scenario.is_false_alarm:
        raise UnprovenError("a fault goes away by itself")
    if fixed < 1:
        raise UnprovenError("the fixes bring no lasting recovery")
    monitors = Telemetry(simulation).monitors
    key = answer_key(scenario, proof, simulation.stuck, monitors.noise(proof))
    page = monitors.page()
    return ProvenScenario(scenario, proof, page, key, redrawn, content_hash(scenario, page, key))
