"""One run of a system: plays the visits, the jobs and the changes in order of time."""

import heapq
import json
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any
from zlib import crc32

from rca_mcp.lab.application import Application, Files
from rca_mcp.lab.customers import ClientRequest, Customer, Dice, Reply, Requests
from rca_mcp.lab.manifest import flags_of, manifest_of
from rca_mcp.lab.runtime.changes import JobRun, SystemChange
from rca_mcp.lab.runtime.database import LabDatabase
from rca_mcp.lab.runtime.fleet import Fleet, Versions, new_instance
from rca_mcp.lab.runtime.host import Cancelled, Handling, Work, complete, serve
from rca_mcp.lab.runtime.loader import RUNNING, Runaway, take_turns
from rca_mcp.lab.runtime.records import SHED, Outcome, RunLog
from rca_mcp.lab.runtime.state import OpenVisit, RunState
from rca_mcp.lab.runtime.workload import Visit, Workload

CLIENT_TIMEOUT_SECONDS, MESSAGE_TIMEOUT_SECONDS, JOB_TIMEOUT_SECONDS = 15.0, 30.0, 600.0
DELIVERIES = 3
INSISTS_AFTER_SECONDS = 240.0
_MAX_REQUESTS_PER_VISIT, _MAX_MESSAGES_PER_REQUEST = 40, 500


def initial_state(
    application: Application,
    versions: Versions,
    deployed: Mapping[str, str],
    workload: Workload,
    slowness: Mapping[str, float] | None = None,
) -> RunState:
    """A system with its databases seeded, whose services run the shas in `deployed`."""
    manifest = manifest_of(application.files)
    databases = {
        name: LabDatabase(name, spec.connections, (slowness or {}).get(name, 1.0))
        for name, spec in manifest.databases.items()
    }
    instances = {}
    for name, spec in manifest.services.items():
        instances[name] = [new_instance(manifest, name, n + 1, deployed[name]) for n in range(spec.instances)]
        if spec.database:
            databases[spec.database].migrate(versions(deployed[name]))
    connections = {name: database.unmetered() for name, database in databases.items()}
    application.traffic.seed(connections, Dice(f"{workload.seed}/rows"), workload.start)
    return RunState(instances, databases, flags_of(application.files))


def seeded_state(application: Application, files: Files, workload: Workload, sha: str = "") -> RunState:
    """As `initial_state`, with every service on `files`, which go by the name `sha`."""
    deployed = dict.fromkeys(manifest_of(application.files).services, sha)
    return initial_state(application, lambda _: files, deployed, workload)


class Run:
    """A system and its traffic.

    Given `visits`, it plays those in place of the workload's, and no scheduled jobs. `only` leaves customers out.
    """

    def __init__(
        self,
        application: Application,
        versions: Versions,
        workload: Workload,
        state: RunState,
        *,
        visits: Sequence[Visit] | None = None,
        only: Callable[[Customer], bool] | None = None,
        records: bool = False,
        watches: bool = False,
    ) -> None:
        self.application, self.workload, self.state = application, workload, state
        self.fleet = Fleet(application, versions, state, workload.seed, records=records, watches=watches)
        self._only = only
        self._has_own_visits = visits is not None
        self._journeys = {journey.name: journey for journey in application.traffic.JOURNEYS}
        self._playing: dict[str, tuple[Requests, ClientRequest]] = {}
        self._request_type = self.fleet.sandboxes.module("kit.http").Request
        for visit in visits or ():
            self.fleet.schedule(visit.at, OpenVisit(visit))

    def plan(self, changes: Iterable[SystemChange]) -> None:
        """Has each change happen at its time."""
        for change in changes:
            self.fleet.schedule(change.at, change)

    def until(self, minute: int) -> list[Outcome]:
        """Runs to the start of that minute, and returns how each request and job ended."""
        outcomes: list[Outcome] = []
        while self.state.minute < minute:
            with RUNNING:
                outcomes += self._next_minute()
        return outcomes

    def until_idle(self, minute: int) -> list[Outcome]:
        """As `until`, but it stops as soon as no visit is open or still to come."""
        outcomes: list[Outcome] = []
        while self.state.agenda and self.state.minute < minute:
            self.state.minute = max(self.state.minute, min(int(self.state.agenda[0][0] // 60), minute - 1))
            outcomes += self.until(self.state.minute + 1)
        return outcomes

    def save(self) -> bytes:
        """The state, for `restore`."""
        return save(self.state)

    def take_log(self) -> RunLog:
        """What was recorded since the last call."""
        log, self.fleet.log = self.fleet.log, RunLog()
        return log

    def _next_minute(self) -> list[Outcome]:
        state, fleet, outcomes = self.state, self.fleet, []
        end = (state.minute + 1) * 60.0
        if not self._has_own_visits:
            for visit in self.workload.visits(self.application, state.minute):
                fleet.schedule(visit.at, OpenVisit(visit))
            for name, job in fleet.manifest.jobs.items():
                offset = crc32(name.encode())
                if job.every_minutes and (state.minute + offset) % job.every_minutes == 0:
                    self.plan([JobRun(end - 59 + offset % 50, name, scheduled=True)])
        while state.agenda and state.agenda[0][0] < end:
            at, _, item = heapq.heappop(state.agenda)
            for database in state.databases.values():
                database.catch_up(at)
            if isinstance(item, OpenVisit):
                outcomes += self._continue_visit(item, at)
            elif isinstance(item, JobRun):
                outcomes.append(self._run_job(item))
                if fleet.records and not item.scheduled:
                    fleet.log.changes.append(item)
            else:
                fleet.apply(item)
                if fleet.records:
                    fleet.log.changes.append(item)
        fleet.end_minute(end)
        state.minute += 1
        return outcomes

    def _continue_visit(self, opened: OpenVisit, at: float) -> list[Outcome]:
        """Sends the visit's next request, and schedules the one after."""
        customer = opened.visit.customer
        if self._only and not self._only(customer):
            return []
        if not opened.replies and not opened.failures:
            connections = {name: one.unmetered() for name, one in self.state.databases.items()}
            self.application.traffic.arrive(connections, customer, Dice(f"{customer.id}/rows"))
        playing = self._playing.pop(customer.id, None) or self._resume(opened)
        if playing is None:
            return []
        journey, request = playing
        outcome = self._send(opened, request, at)
        if outcome.status >= 500 or outcome.status == SHED:
            if request.insists and outcome.status != SHED:
                opened.failures += 1
                self._playing[customer.id] = playing
                self.fleet.schedule(at + INSISTS_AFTER_SECONDS, opened)
            return [outcome]
        opened.failures = 0
        opened.replies.append(Reply(outcome.status, outcome.body))
        following = _next_request(journey, opened.replies[-1])
        if following and len(opened.replies) < _MAX_REQUESTS_PER_VISIT:
            self._playing[customer.id] = journey, following
            # It counts from the request's start, so that no time in a row depends on latency.
            self.fleet.schedule(at + following.after, opened)
        return [outcome]

    def _resume(self, opened: OpenVisit) -> tuple[Requests, ClientRequest] | None:
        customer = opened.visit.customer
        journey = self._journeys[opened.visit.journey].play(customer, Dice(f"{customer.id}/journey"))
        request = next(journey, None)
        for reply in opened.replies:
            request = _next_request(journey, reply)
        return (journey, request) if request else None

    def _send(self, opened: OpenVisit, request: ClientRequest, at: float) -> Outcome:
        customer, fleet = opened.visit.customer, self.fleet
        request_id = f"{customer.id}-{len(opened.replies)}" + (
            f"r{opened.failures}" if opened.failures else ""
        )
        work = Work(fleet, request_id, at, self.workload.start + timedelta(0, at))
        headers = self.application.traffic.headers(customer)
        body = json.loads(json.dumps(request.body)) if request.body else {}
        sent = self._request_type(request.method, request.path, dict(request.query), headers, body)
        gateway = fleet.manifest.gateway
        take_turns()
        # A customer is let in or not for a whole visit, as by a waiting room.
        if int(customer.id, 16) % 100 >= self.state.percent_admitted:
            route, (status, answer) = fleet.route_of(gateway, sent), (SHED, {"error": "traffic_limited"})
        else:
            try:
                route, (status, answer) = serve(work, gateway, sent, at + CLIENT_TIMEOUT_SECONDS, None)
            except (Cancelled, Runaway):
                route, status, answer = fleet.route_of(gateway, sent), 504, {"error": "timeout"}
        return self._conclude(work, opened.visit, request, at, route, Reply(status, answer), headers)

    def _run_job(self, run: JobRun) -> Outcome:
        now = self.workload.start + timedelta(0, run.at)
        work = Work(self.fleet, f"{run.job}@{now:%H%M}", run.at, now)
        service = self.fleet.manifest.jobs[run.job].service
        finished = self._in_background(work, service, "job", run.job, None, "run_job", run.job)
        request = ClientRequest(work.request_id, "JOB", run.job)
        return self._conclude(work, None, request, run.at, run.job, Reply(200 if finished else 500, {}), {})

    def _conclude(
        self,
        work: Work,
        visit: Visit | None,
        request: ClientRequest,
        at: float,
        route: str,
        reply: Reply,
        headers: dict[str, str],
    ) -> Outcome:
        """Delivers the messages that the work caused, and records it."""
        seconds = work.time - at
        dead_letters = self._deliver(work, headers)
        outcome = Outcome(
            visit=visit,
            request=request,
            at=at,
            route=route,
            status=reply.status,
            body=reply.body,
            seconds=seconds,
            dead_letters=dead_letters,
            served_by=tuple(work.served_by.items()),
            request_id=work.request_id,
            trace_id=work.trace_id,
            cache_misses=work.cache_misses,
            effects=work.effects,
        )
        if work.trace:
            self.fleet.log.traces.append((outcome, work.trace))
        return outcome

    def _deliver(self, work: Work, headers: dict[str, str]) -> int:
        dead_letters = 0
        for position, (topic, message, span) in enumerate(work.messages):  # Consumers add to the list.
            if position == _MAX_MESSAGES_PER_REQUEST:
                return dead_letters + 1
            for name, spec in self.fleet.manifest.services.items():
                if topic not in spec.consumes:
                    continue
                for attempt in range(DELIVERIES):
                    work.time += 0.02 + attempt
                    work.id_prefix, work.ids = f"{work.request_id}/{name}/{topic}/{message}", 0
                    if self._in_background(
                        work, name, "consumer", topic, span, "consume", topic, message, headers
                    ):
                        break
                else:
                    dead_letters += 1
        return dead_letters

    def _in_background(
        self, work: Work, service: str, kind: str, name: str, parent: int | None, method: str, *arguments: Any
    ) -> bool:
        """Has an instance run a job or consume a message, with that method of its `Service`. False if it failed."""
        instance = self.fleet.pick(service, work.luck(service), work.time)
        if instance is None:
            return False
        deadline = work.time + (JOB_TIMEOUT_SECONDS if kind == "job" else MESSAGE_TIMEOUT_SECONDS)
        handling = Handling(work, instance, kind, name, deadline, parent)
        try:
            with handling as host:
                finished = complete(
                    getattr(self.fleet.service(service, instance.sha), method)(host, *arguments)
                )
                handling.status = 200 if finished else 500
        except (Cancelled, Runaway):
            return False
        return bool(finished)


def save(state: RunState) -> bytes:
    """`state`, for `restore`."""
    return pickle.dumps(state, pickle.HIGHEST_PROTOCOL)


def restore(saved: bytes) -> RunState:
    """A copy of the state that `save` was called on."""
    state: RunState = pickle.loads(saved)
    return state


def _next_request(journey: Requests, reply: Reply) -> ClientRequest | None:
    """None if the visit is over, or if the reply makes no sense to the customer's client."""
    try:
        return journey.send(reply)
    except (StopIteration, LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
        return None
