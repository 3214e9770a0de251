"""An episode: one agent working one incident, from the briefing to the grade."""

import logging
import secrets
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from rca_mcp.analysis.cache import AnalysisCache
from rca_mcp.domain.actions import Diagnosis, Effect, Escalation, Remediation, Suppression
from rca_mcp.domain.step import Step
from rca_mcp.domain.transcript import Call, Transcript
from rca_mcp.errors import InputError, ToolError
from rca_mcp.grading.facts import EpisodeFacts
from rca_mcp.grading.formulas import load_rubric
from rca_mcp.grading.outcome import present
from rca_mcp.grading.rubric import SCORE_DIGITS
from rca_mcp.incident import HarmCounter, Incident
from rca_mcp.results.base import MAX_TEXT_CHARS, Output
from rca_mcp.text import clip, count
from rca_mcp.tools import all_tools
from rca_mcp.tools.dispatch import as_json, find_tool, run_tool
from rca_mcp.tools.live_calls import LiveCalls
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import Briefing, Progress, View

CALLS_PER_STEP = 5
"""An episode ends after this many calls of any kind per allowed step, so that free ones can't go on for ever."""

_UNGRADED_ASK = (
    "Find where the incident began and why, and record it with diagnose. Support what you say with "
    "what the tools show, and say what remains unknown."
)
_OVER = "The episode is over. grade gives its result, and start_incident begins a new one."
_EXAM_OVER = "The episode is over. grade gives its result."
_NOT_SAVED = "Warning: the transcript could not be saved. The call itself went through, so don't repeat it."

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Episode:
    """Counts steps, moves the clock, pays rewards and keeps the transcript. Get one from `open_episode`.

    Calls may come from several threads, and are taken one at a time.
    """

    def __init__(
        self,
        incident: Incident,
        *,
        exam: bool = False,
        rubric: str | Path | None = None,
        record: Path | None = None,
    ) -> None:
        key, system = incident.key, incident.system
        if rubric and not key:
            raise InputError(f"{incident.name} has no answer key, so a rubric has nothing to grade")
        self._rubric = load_rubric(rubric or key.rubric) if key else None
        if self._rubric and key:
            self._rubric.check(key)
        self._incident = incident
        self._exam = exam
        self._file = _transcript_file(record) if record else None
        self._lock = threading.RLock()
        self._closed = False
        self._analysis = AnalysisCache(incident.snapshot, system.clock if system else None, incident.onset)
        self._live = LiveCalls(self._analysis, incident.monitored.freshness) if incident.monitored else None
        self._briefing = Briefing(
            summary=incident.summary,
            ask=self._rubric.ask if self._rubric else _UNGRADED_ASK,
            teams=incident.teams,
            expects=self._rubric.expects if self._rubric else ("diagnosis",),
            vocabulary=incident.vocabulary,
            graded=key is not None,
        )
        self._tools = [tool for tool in all_tools().values() if all(map(incident.has, tool.needs))]
        self._reports: list[str] = []
        """What the system said of each action that it carried out."""
        self._unjudged: dict[int, int] = {}
        """For each of those that it has not judged yet, its index among the transcript's calls."""
        self._data: list[dict[str, Any]] = []
        self._paid = 0.0
        self._transcript = Transcript(
            incident=incident.name,
            seed=incident.seed,
            generator=incident.generator,
            content_hash=incident.content_hash,
            rubric=self._rubric.name if self._rubric else None,
            rubric_revision=self._rubric.revision if self._rubric else None,
            mode="exam" if exam else "practice",
            max_steps=incident.max_steps if key else None,
        )

    @property
    def tools(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `description` and `input_schema`, to hand to a model.

        A tool that needs data which this incident lacks is left out.
        """
        graded = self._briefing.graded
        return [
            {
                "name": tool.name,
                "description": tool.describe(graded=graded),
                "input_schema": tool.input_schema,
            }
            for tool in self._tools
        ]

    @property
    def tool_names(self) -> list[str]:
        """The names of `tools`."""
        return [tool.name for tool in self._tools]

    @property
    def exam(self) -> bool:
        """Whether rewards and the answer are kept from the agent."""
        return self._exam

    @property
    def done(self) -> bool:
        """Whether it has been graded."""
        return self._transcript.ended is not None

    @property
    def minutes_passed(self) -> int:
        """How far a live system's clock has moved since the episode began. It is 0 without one."""
        moved = self._clock - self._analysis.opened
        return round(moved.total_seconds() / 60) if self._incident.system else 0

    @property
    def transcript(self) -> Transcript:
        """All that has happened. It names the incident and holds rewards: it is not for the agent."""
        return self._transcript

    @property
    def history(self) -> list[tuple[Call, dict[str, Any]]]:
        """Each call of the transcript, with the data that it gave."""
        return list(zip(self._transcript.calls, self._data, strict=False))

    @property
    def incident(self) -> Incident:
        """The incident, with its answer key: it is not for the agent."""
        return self._incident

    def call(self, tool: str, /, **arguments: Any) -> Step:
        """Calls a tool. An agent's mistake gives a step with `is_error`, never an exception."""
        with self._lock:
            if self.done or self._closed:
                return self.peek(tool, **arguments) if tool in ("get_status", "grade") else self._refusal()
            with self._reading():
                call, data = self._attempt(tool, arguments)
                if self._live:
                    text, data = self._live.with_note(arguments, call.text, data)
                    call = call.model_copy(update={"text": text})
            self._record(call, data)
            call, data = self._transcript.calls[-1], self._data[-1]
            text, data = (call.text, data) if self._save() else _with_note(call.text, data, _NOT_SAVED)
            return self._step(text, data, call.reward, call.is_error)

    def peek(self, tool: str, /, **arguments: Any) -> Step:
        """Calls a read-only tool for an onlooker: no step, no reward, and nothing in the transcript."""
        with self._lock:
            if self._closed:
                return self._refusal()
            with self._reading():
                try:
                    found = find_tool(tool)
                    if not (found.read_only or (tool == "grade" and self.done)):
                        raise ToolError(f"{tool} changes the episode, so an onlooker can't call it.")
                    output = run_tool(found, self._view(), as_json(arguments))
                except ToolError as error:
                    return self._step(str(error), {}, is_error=True)
                text, data = output.text, output.result.as_data()
                if self._live:
                    text, data = self._live.with_note(arguments, text, data)
            return self._step(text, data)

    def analyse(self, read: Callable[[AnalysisCache], T]) -> T:
        """Runs `read` on the analysis that the tools use, between calls. It is for rca-mcp's own pages."""
        with self._lock, self._reading():
            return read(self._analysis)

    def close(self) -> None:
        """Frees the incident, once a running call has finished. An episode that wasn't graded stays so."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._incident.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reading(self) -> AbstractContextManager[None]:
        return self._live.reading() if self._live else nullcontext()

    def _attempt(self, name: str, raw: Mapping[str, Any]) -> tuple[Call, dict[str, Any]]:
        arguments: dict[str, Any] = {}
        try:
            arguments = as_json(raw)
            tool = find_tool(name)
            output = self._perform(tool, arguments)
        except ToolError as error:
            name, text = (one.encode(errors="replace").decode() for one in (name[:100], str(error)))
            return Call(
                tool=name, arguments=arguments, text=clip(text, MAX_TEXT_CHARS - 300), is_error=True
            ), {}
        step = self._transcript.steps + 1 if tool.costs_step else None
        text, data = clip(output.text, MAX_TEXT_CHARS - 300), output.result.as_data()
        if step and (most := self._transcript.max_steps):
            clock = f", clock {self._clock:%H:%M}" if self._incident.system else ""
            text, data = _with_note(text, data, f"[step {step} of {most}{clock}]")
        call = Call(
            tool=name,
            arguments=arguments,
            text=text,
            step=step,
            clock=self._clock,
            focus=output.focus,
            shown=dict(output.shown),
            move=output.action,
        )
        return call, data

    def _perform(self, tool: Tool[Any], arguments: Mapping[str, Any]) -> Output:
        """Runs the tool, carries out its action and lets time pass. A refusal comes before any change."""
        before, system, capabilities = self._view(), self._incident.system, self._incident.capabilities
        output = run_tool(tool, before, arguments)
        if tool.name == "grade" and self._rubric:
            self._end("graded")
            return run_tool(tool, self._view(), arguments)
        if not (system and tool.costs_step):
            return output
        action = output.action
        if not (capabilities.executes_actions and isinstance(action, Remediation | Escalation)):
            system.wait(capabilities.minutes_per_step)
            return output
        minutes = max(output.wait_minutes or 0, capabilities.minutes_per_step)
        if output.wait_minutes:
            report = f"Waited {count(minutes, 'minute')}."
        else:
            report = system.act(action)
            self._unjudged[len(self._reports)] = len(self._transcript.calls)
            self._reports.append(report)
        system.wait(minutes)
        return tool.report(before, self._view(), action, report) if tool.report else output

    def _record(self, call: Call, data: dict[str, Any]) -> None:
        """Adds the call, ends the episode at a limit, and pays so that the rewards sum to the score."""
        self._update(calls=(*self._transcript.calls, call))
        self._collect_judgements(final=False)
        steps, calls, most = self._transcript.steps, len(self._transcript.calls), self._transcript.max_steps
        text = call.text
        if not self.done and most and (steps >= most or calls >= CALLS_PER_STEP * most):
            self._end("truncated")
            limit = "step" if steps >= most else "call"
            notice = f"That was the last {limit} allowed: the episode is over, and grade gives its result."
            text, data = _with_note(text, data, notice)
        earned = self._earned() if call.step or self.done else self._paid
        reward, self._paid = round(earned - self._paid, SCORE_DIGITS) + 0.0, earned
        self._data.append(data)
        self._update_call(calls - 1, text=text, reward=reward)

    def _collect_judgements(self, *, final: bool) -> None:
        """Puts into the transcript the effect of each action that the system can judge by now."""
        system = self._incident.system
        for index, position in list(self._unjudged.items()):
            if system and (judged := system.judge(index, final=final)):
                effect = Effect(verdict=judged.verdict, recovery=judged.recovery, report=self._reports[index])
                self._update_call(position, effect=effect)
                del self._unjudged[index]

    def _save(self) -> bool:
        """Writes the transcript, if it is being recorded; False if that failed. The next call tries again."""
        try:
            if self._file:
                self._transcript.save(self._file)
        except InputError as error:
            logger.warning("the transcript is not up to date: %s", error)
            return False
        return True

    def _earned(self) -> float:
        if self._transcript.grade:
            return self._transcript.grade.score
        if self._rubric and self._incident.key:
            return round(
                self._rubric.reward_so_far(EpisodeFacts(self._incident.key, self._transcript)), SCORE_DIGITS
            )
        return 0.0

    def _end(self, how: str) -> None:
        key, system = self._incident.key, self._incident.system
        assert key and self._rubric
        if isinstance(system, HarmCounter):
            self._update(harmed_requests=system.harmed_requests())
        self._collect_judgements(final=True)
        edges = tuple((edge.caller, edge.callee) for edge in self._analysis.edges)
        self._update(ended=how, recovery=system.recovery() if system else None, edges=edges, key=key)
        self._update(grade=self._rubric.grade(key, self._transcript))

    def _update(self, **fields: Any) -> None:
        self._transcript = self._transcript.model_copy(update=fields)

    def _update_call(self, position: int, **fields: Any) -> None:
        calls = list(self._transcript.calls)
        calls[position] = calls[position].model_copy(update=fields)
        self._update(calls=tuple(calls))

    @property
    def _clock(self) -> datetime:
        return self._incident.system.clock if self._incident.system else self._analysis.clock

    def _view(self) -> View:
        transcript, key = self._transcript, self._incident.key
        actions = [call.move for call in transcript.calls]
        progress = Progress(
            step=transcript.steps,
            max_steps=transcript.max_steps,
            done=self.done,
            exam=self._exam,
            diagnosis=next((one for one in reversed(actions) if isinstance(one, Diagnosis)), None),
            suppressed=frozenset(
                alert for one in actions if isinstance(one, Suppression) for alert in one.alerts
            ),
            acted=tuple(
                c.clock for c in transcript.calls if c.clock and isinstance(c.move, Remediation | Escalation)
            ),
            outcome=present(transcript.grade, key, exam=self._exam) if transcript.grade and key else None,
        )
        if self._rubric and key and not self._exam:
            efficiency = round(self._rubric.efficiency(EpisodeFacts(key, transcript)), SCORE_DIGITS)
            progress = replace(progress, reward=self._paid, efficiency=efficiency)
        return View(self._analysis, self._clock, self._incident.capabilities, self._briefing, progress)

    def _step(self, text: str, data: dict[str, Any], reward: float = 0.0, is_error: bool = False) -> Step:
        ended = self._transcript.ended
        text = clip(text, MAX_TEXT_CHARS)
        return Step(text, data, reward, ended == "graded", ended == "truncated", is_error)

    def _refusal(self) -> Step:
        text = "The episode is closed." if self._closed else _EXAM_OVER if self._exam else _OVER
        return self._step(text, {}, is_error=True)


def _with_note(text: str, data: dict[str, Any], note: str) -> tuple[str, dict[str, Any]]:
    """Both forms of a result with `note` added. An error has no data, and gets none."""
    return f"{text}\n{note}", data and data | {"notes": [*data["notes"], note]}


def _transcript_file(folder: Path) -> Path:
    """A new name in `folder`. It sorts by time and says nothing of the incident."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: can't hold transcripts: {error.strerror}") from error
    return Path(folder) / f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(4)}.json"
