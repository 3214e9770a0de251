"""Shows that the key's plan brings lasting recovery, and that the plans which should fail do."""

from rca_mcp.errors import ToolError
from rca_mcp.lab.judging import Forecast, Judge, Truth
from rca_mcp.lab.operations import Operations
from rca_mcp.lab.runtime.changes import SystemChange
from rca_mcp.lab.scenario.builder import LabScenario
from rca_mcp.lab.scenario.plan import Plan, RejectedDrawError

_LEAST_HARM_DONE = 10


def prove_plans(scenario: LabScenario, actual: bytes, truth: Truth) -> None:
    """Carries out each plan from the page, as an agent would, or raises `RejectedDrawError`."""
    history, timeline = scenario.history, scenario.timeline

    def after(plan: Plan) -> Forecast:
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
        if truth.failover:
            return Judge(scenario.application, history, timeline.workload, truth, made).forecast(run)
        return judge.forecast(run)

    judge = Judge(scenario.application, history, timeline.workload, truth)
    if not truth.signs:
        return
    if not after(truth.fixes).is_recovered:
        raise RejectedDrawError("the key's plan brings no lasting recovery")
    for fault in scenario.faults:
        others = tuple(
            one for other in scenario.faults if other is not fault for one in scenario.resolved(other.fix)
        )
        if any(after((*others, *scenario.resolved(plan))).is_recovered for plan in fault.futile):
            raise RejectedDrawError("a plan that should fail brings recovery")
        if (
            fault.unsafe
            and len(after((*others, *scenario.resolved((fault.unsafe,)))).customers) < _LEAST_HARM_DONE
        ):
            raise RejectedDrawError("the obvious rollback does no harm")
