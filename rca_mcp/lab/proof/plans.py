"""Shows that the key's plan brings lasting recovery, and that the plans which should fail do."""

from collections.abc import Callable
from dataclasses import replace

from rca_mcp.errors import ToolError
from rca_mcp.lab.judging import Judge, Truth, failovers
from rca_mcp.lab.operations import Operations
from rca_mcp.lab.recovery import Forecast
from rca_mcp.lab.runtime.changes import SystemChange
from rca_mcp.lab.runtime.continuation import Continuation
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.scenario.plan import Plan, RejectedDrawError

_LEAST_HARM_DONE = 10


def prove_plans(scenario: LabScenario, actual: bytes, truth: Truth) -> Truth:
    """Carries out each plan from the page, as an agent would, or raises `RejectedDrawError`.

    It returns `truth` with the healthy run that this took.
    """
    history, timeline = scenario.history, scenario.timeline

    def after(plan: Plan, is_enough: Callable[[Forecast], bool]) -> Forecast:
        operations, made = Operations(history, timeline), list[SystemChange]()
        run = judge.resume(actual, operations.files)
        for action in plan:
            if action.action != "wait":
                try:
                    made += (changes := operations.plan(action, run.fleet).changes)
                except ToolError as refusal:
                    raise RejectedDrawError("an action of a plan is refused") from refusal
                run.plan(changes)
            run.until(run.state.minute + (int(action.value or 1) if action.action == "wait" else 1))
        own = (
            Judge(scenario.application, history, timeline.workload, truth, made)
            if failovers(truth, made)
            else judge
        )
        return own.forecast(Continuation(run), run.state.minute, is_enough)

    def recovers(plan: Plan) -> bool:
        return after(plan, lambda so_far: not so_far.is_recovered).is_recovered

    def does_harm(forecast: Forecast) -> bool:
        return len(forecast.customers) >= _LEAST_HARM_DONE

    if not truth.signs:
        return truth
    judge = Judge(scenario.application, history, timeline.workload, truth)
    if not recovers(truth.fixes):
        raise RejectedDrawError("the key's plan brings no lasting recovery")
    for fault in scenario.faults:
        others = tuple(
            one for other in scenario.faults if other is not fault for one in scenario.resolved(other.fix)
        )
        if any(recovers((*others, *scenario.resolved(plan))) for plan in fault.futile):
            raise RejectedDrawError("a plan that should fail brings recovery")
        if fault.unsafe and not does_harm(after((*others, *scenario.resolved((fault.unsafe,))), does_harm)):
            raise RejectedDrawError("the obvious rollback does no harm")
    return replace(truth, healthy_ahead=judge.healthy.pack())
