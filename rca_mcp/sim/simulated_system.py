"""The simulated system while the agent works on it: keeps the clock, carries out actions and judges them.

To judge an action, the model forecasts the next twelve hours with and without it. A restart of a leaking
service lowers the impact for some minutes and then the harm returns, so it is a stopgap. A rollback of the leak
leaves no component suffering, so it is a fix.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from rca_mcp.domain.actions import ActionVerdict, Effect, Escalation, Judgement, Remediation
from rca_mcp.sim.action_planner import ActionPlan, ActionPlanner
from rca_mcp.sim.model.dynamics import HARM, STUCK_AFTER_MINUTES
from rca_mcp.sim.model.parameters import NEVER, History, ParameterChange
from rca_mcp.sim.model.recording import Recording
from rca_mcp.sim.model.rng import Floats
from rca_mcp.sim.model.tick import Tick
from rca_mcp.sim.model.topology import INFRASTRUCTURE, SystemComponent
from rca_mcp.sim.proof import Proof, without_other_root_causes
from rca_mcp.sim.scenarios.scenario import Scenario

# Ticks lengthen, so that twelve hours cost as much as twelve minutes.
FORECAST_MINUTES = np.array([0, 1, 2, 3, 4, 6, 10, 16, 26, 45, 120, 360, 720], dtype=float)
SETTLED_TICKS, NEAR_TICKS = 4, 9
"""Recovery is judged from the first of these ticks on, and relief up to the second."""
SLOWNESS_WEIGHT, FILLING_WEIGHT = 0.3, 0.002
"""The impact of a slow request or a doubled latency, and of a percent of leaked memory or disk.

That of a failed request is 1.
"""
NOTICEABLE_IMPACT, NOTICEABLE_SHARE = 0.01, 0.02
"""A change of impact counts if it exceeds both this amount and this share."""


@dataclass(frozen=True)
class _Forecast:
    """What would happen in several histories if no further action were taken."""

    impact: Floats
    """By tick and history: the mean impact from now to the end of that tick."""
    suffers_now: NDArray[np.bool_]
    recovers: NDArray[np.bool_]

    def of(self, histories: slice) -> "_Forecast":
        return _Forecast(self.impact[:, histories], self.suffers_now[histories], self.recovers[histories])

    def is_better_than(self, other: "_Forecast") -> NDArray[np.bool_]:
        """By history: whether at some tick the impact so far is noticeably lower than in `other`."""
        noticeable = np.maximum(NOTICEABLE_IMPACT, NOTICEABLE_SHARE * other.impact)
        return np.asarray(np.any(other.impact - self.impact > noticeable, axis=0))


class SimulatedSystem:
    """The `LiveSystem` of a simulated incident.

    It runs the actual history and two more for each root cause. In the "treated" one that cause is the only one
    and the agent's actions apply, which tells whether the cause is gone. In the "untouched" one the agent's
    earlier actions don't apply either, which tells whether an action would have helped had the cause not been
    fixed already.
    """

    def __init__(self, scenario: Scenario, proof: Proof) -> None:
        self.scenario, self.model = scenario, proof.model
        self.done: list[tuple[int, ActionPlan]] = []
        """Each action's minute and plan."""
        self.ended: dict[ParameterChange, float] = {}
        faults = len(scenario.root_causes)
        self._treated, self._untouched = slice(1, 1 + faults), slice(1 + faults, 1 + 2 * faults)
        self._state = proof.state.of([0, *range(1, 1 + faults), *range(1, 1 + faults)])
        self._recording, self._minute = proof.recording, proof.recording.end
        self._planner = ActionPlanner(scenario)
        self._made: list[ParameterChange] = []
        self._effects: list[Effect] = []
        self._tried: set[object] = set()
        self._users = [
            component.index
            for component in scenario.system.components
            if component.kind not in INFRASTRUCTURE
        ]
        self.stuck: list[SystemComponent] = [
            component
            for component in scenario.system.components
            if self._state.strain[component.index, 0] >= STUCK_AFTER_MINUTES
        ]
        # A breaker that has not stuck by now never will, so the fixes don't depend on how fast the agent is.
        self._given = [
            change for change in scenario.changes if change is not scenario.stuck_breaker or self.stuck
        ]

    @property
    def clock(self) -> datetime:
        """The time now."""
        return self.scenario.time_of(self._minute)

    @property
    def recording(self) -> Recording:
        """The signals of every minute so far. The model catches up with the clock only when this is read."""
        first = self._recording.end
        if first < self._minute:
            minutes = np.arange(first, self._minute + 1, dtype=float)
            ticks = list(self.model.run(self._state, [*self._given, *self._made], self._histories(), minutes))
            self._recording, self._state = (
                self._recording.then(Recording.of(ticks, 0, first)),
                ticks[-1].state,
            )
        return self._recording

    def wait(self, minutes: int) -> None:
        """Lets time pass."""
        self._minute += minutes

    def act(self, action: Remediation | Escalation) -> str:
        """Carries out an action, and says what was done."""
        return self.apply(action).report

    def judge(self, index: int, *, final: bool) -> Judgement:
        """What an action did. The model is run ahead as each one is carried out, so it is known at once."""
        return self._effects[index]

    def close(self) -> None:
        """Does nothing: the model holds only memory."""

    def apply(self, move: Remediation | Escalation) -> Effect:
        """Carries out an action, and returns its report, its verdict and the recovery after it."""
        plan = self._planner.plan(move, self._minute)
        before, after = self._compare([plan])
        attempt = (move.action, plan.service) if isinstance(move, Remediation) else move.team
        verdict = self._verdict(plan, before, after, is_repeat=attempt in self._tried)
        self._tried.add(attempt)
        self._made += plan.begins
        self.ended = dict.fromkeys(plan.ends, float(self._minute)) | self.ended
        self.done.append((self._minute, plan))
        self._effects.append(
            Effect(verdict=verdict, report=plan.report, recovery=self._share_recovered(after))
        )
        return self._effects[-1]

    def recovery(self) -> float:
        """The share of the faults that would stay away if the system now ran on, untouched, for hours."""
        return self._share_recovered(self._forecast(self._histories(), []))

    def dry_run(self, actions: Sequence[Remediation | Escalation]) -> tuple[float, float]:
        """The recovery without and with `actions`, in a system that nobody has touched. Nothing is changed."""
        planner = ActionPlanner(self.scenario)
        before, after = self._compare([planner.plan(requested, self._minute) for requested in actions])
        return self._share_recovered(before), self._share_recovered(after)

    def _histories(self) -> list[History]:
        """The actual history, then the treated one of each root cause, then the untouched ones."""
        single = [
            without_other_root_causes(instance, self.scenario) for instance in self.scenario.root_causes
        ]
        unmade = dict.fromkeys(self._made, NEVER)
        return [
            self.ended,
            *({**self.ended, **one} for one in single),
            *({**unmade, **one} for one in single),
        ]

    def _compare(self, plans: Sequence[ActionPlan]) -> tuple[_Forecast, _Forecast]:
        """The forecasts of all histories without and with `plans`."""
        begins = [change for plan in plans for change in plan.begins]
        ends = {change: float(self._minute) for plan in plans for change in plan.ends}
        now = self._histories()
        without: list[History] = [{**history, **dict.fromkeys(begins, NEVER)} for history in now]
        forecast = self._forecast([*without, *({**ends, **history} for history in now)], begins)
        return forecast.of(slice(len(now))), forecast.of(slice(len(now), None))

    def _forecast(self, histories: Sequence[History], begins: Sequence[ParameterChange]) -> _Forecast:
        edges = self.recording.end + FORECAST_MINUTES
        state = self._state.of([n % self._untouched.stop for n in range(len(histories))])
        ticks = list(self.model.run(state, [*self._given, *self._made, *begins], histories, edges))
        impact = np.array([self._impact(tick) for tick in ticks])
        so_far = (impact * np.diff(edges)[:, None]).cumsum(0) / FORECAST_MINUTES[1:, None]
        worst = np.array([tick.components.bad[self._users].max(0) for tick in ticks])
        return _Forecast(so_far[:NEAR_TICKS], worst[0] > HARM, worst[SETTLED_TICKS:].max(0) <= HARM)

    def _impact(self, tick: Tick) -> Floats:
        """How bad a tick is, by history.

        Shares of failed requests level off near 1, so latency, full pools and filling memory or disk count too:
        they improve first.
        """
        components, state = tick.components, tick.state
        lateness = np.log2(np.maximum(components.latency_ms / self.model.objective_ms[:, None], 1))
        filled = components.memory * (state.kept > 0) + components.disk * (state.written > 0)
        by_component = (
            components.error + SLOWNESS_WEIGHT * (components.slow + lateness) + FILLING_WEIGHT * filled
        )
        impact: Floats = by_component[self._users].sum(0) + tick.calls.starved.sum(0)
        return impact

    def _share_recovered(self, forecast: _Forecast) -> float:
        """The share of the root causes that are gone. It stays below 1 while the actual history suffers."""
        away = forecast.recovers[self._treated]
        return float(min(away.sum(), len(away) - (not forecast.recovers[0])) / len(away))

    def _verdict(
        self, plan: ActionPlan, before: _Forecast, after: _Forecast, is_repeat: bool
    ) -> ActionVerdict:
        treated, untouched = self._treated, self._untouched
        ends_a_fault = any(
            instance.change in plan.ends and instance.change not in self.ended
            for instance in self.scenario.root_causes
        )
        if ends_a_fault or (after.recovers & ~before.recovers)[treated].any():
            return "fix"
        relieves = after.is_better_than(before)
        if is_repeat:
            is_stopgap = (relieves & before.suffers_now)[treated].any()
        else:
            is_stopgap = relieves[treated].any() or (relieves & ~after.recovers)[untouched].any()
        if is_stopgap and not plan.has_target:
            return "stopgap"
        return "harmful" if before.is_better_than(after)[0] else "needless"
