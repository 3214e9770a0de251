"""A metric's meaning from its name, by whole words, as the Prometheus and OpenTelemetry conventions use them."""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from rca_mcp.analysis.metrics.meaning import BAD_DIRECTION, RESOURCES, SIZES, Meaning
from rca_mcp.domain.metric_roles import (
    PERCENT_PER_UNIT,
    SECONDS_PER_UNIT,
    Direction,
    MetricRole,
    MetricType,
    MetricUnit,
)


def _set(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


_WORD = re.compile(r"[A-Z]?[a-z][a-z0-9]*|[A-Z]+(?![a-z])\d*|\d+[a-z]*")
_RESPELLINGS = (
    (re.compile(r"([1-5])(?:xx|XX)"), r" \1xx "),
    (re.compile(r"(?<![A-Za-z])i?rate\d+[smhd]\b|/s(?:ec)?\b"), " per second "),
    (re.compile("%"), " percent "),
    (re.compile(r"(?<![A-Za-z])([KMG])i?B\b"), lambda found: f" {found[1].lower()}b "),
)
_QUANTILE = re.compile(r"p(\d\d\d?)|(\d\d)(?:th|percentile)")

_UNITS: dict[MetricUnit, frozenset[str]] = {
    "percent": _set("percent percentage pct perc"),
    "ratio": _set("ratio fraction"),
    "per_second": _set("rps qps tps ops iops"),
    "per_minute": _set("rpm"),
    "milliseconds": _set("milliseconds millisecond millis ms msec"),
    "microseconds": _set("microseconds micros usec"),
    "nanoseconds": _set("nanoseconds nanos"),
    "seconds": _set("seconds secs sec"),
    "bytes": _set("bytes byte"),
    "kilobytes": _set("kilobytes kb kib ki"),
    "megabytes": _set("megabytes mb mib mi"),
    "gigabytes": _set("gigabytes gb gib gi"),
    "cores": _set("cores"),
}
_LAST_WORD_UNITS: dict[str, MetricUnit] = {"s": "seconds", "us": "microseconds", "ns": "nanoseconds"}
_PER: dict[str, MetricUnit] = {
    **dict.fromkeys(("s", "sec", "second"), "per_second"),
    **dict.fromkeys(("min", "minute"), "per_minute"),
}

_STATISTICS = _set("total count sum bucket avg average mean median max maximum min minimum")
_BOOKKEEPING = _set("timestamp unixtime epoch scrape scrapes buildinfo")
_RUNTIME = _set("gc goroutines uptime")
_LIMITS = _set("limit limits quota capacity threshold desired allocatable")
_USED = _set("used usage utilization utilisation util")
_FREE = _set("free avail available idle remaining usable")
_RESTARTS = _set("restart restarts restarted oom ooms oomkilled oomkills crash crashes crashloop")
_ERRORS = _set(
    "error errors err errs errored 5xx fail fails failed failure failures failing fault faults panic panics "
    "exception exceptions unsuccessful servfail deadlock deadlocks refused"
)
_DEAD_LETTERS = {("dead", "letter"), ("dead", "letters"), ("dead", "lettered")}
_TIMEOUTS = _set("timeout timeouts timedout")
_REJECTIONS = _set(
    "4xx reject rejects rejected rejection rejections denied dropped drops cancelled canceled conflicts "
    "throttles ratelimited"
)
_SUCCESS = _set("success successful successes succeeded availability uptime apdex")
_RETRIES = _set("retry retries retried attempts retransmits")
_MISSES = _set("miss misses")
_LATENCY = _set("latency latencies duration durations elapsed rt rtt ttfb")
_WAITING = _set("wait waits waiting waited throttled throttling throttle blocked pressure stalled")
_HELD = _set(
    "lag backlog queue queued pending pool connections conns inflight flight locks saturation unacked busy"
)
_MEMORY = _set("memory mem heap rss ram swap")
_DISK = _set("disk filesystem fs volume")
_TRANSFER = _set("read reads write writes written io received sent alloc allocated allocations")
_REQUESTS = _set(
    "request requests req reqs rq calls hits rps qps tps rpm ops invocations responses handled queries "
    "transactions traffic throughput"
)
_LEVELS = _set("active current open concurrent progress size entries objects items age depth length use live")
_CLIENT = _set("client outbound outgoing egress upstream external dependency db sql jdbc")
_WORK = _set("message messages messaging job jobs task tasks consumed dlq deadletter deadletters")
_WORK_PAIRS = (*_DEAD_LETTERS, *((broker, "listener") for broker in ("kafka", "rabbit", "rabbitmq")))
_SENDING = _set("publish published publisher produce produced producer send sent enqueue enqueued")
_GENERAL = (
    _set(
        "http https grpc rpc api web app server service pod container process system inbound incoming handling"
    )
    | _set(
        "rate per second s min minute time response code httpcode status target cpu workload of num number"
    )
    | _STATISTICS.union(*_UNITS.values(), _USED, _FREE, _SUCCESS, _LATENCY, _REQUESTS, _MEMORY, _DISK)
    | (_ERRORS - _set("panic panics deadlock deadlocks servfail refused"))
)


def words_of(name: str) -> list[str]:
    """`http.server.request_duration`, `TargetResponseTime` or `CpuUsage(%)` as words in lower case."""
    for pattern, spelling in _RESPELLINGS:
        name = pattern.sub(spelling, name)
    return [word.lower() for word in _WORD.findall(name)]


def unit_in(words: list[str]) -> MetricUnit | None:
    """The unit that the words of a name state."""
    present = set(words)
    shares: tuple[MetricUnit, ...] = ("percent", "ratio")
    for unit in shares:
        if present & _UNITS[unit]:
            return unit
    if per := [_PER[second] for first, second in pairwise(words) if first == "per" and second in _PER]:
        return per[0]
    plain = [word for word in words if word not in _STATISTICS and not _QUANTILE.fullmatch(word)]
    last = _LAST_WORD_UNITS.get(plain[-1]) if len(plain) > 1 else None
    return next((unit for unit, spellings in _UNITS.items() if present & spellings), last)


def may_be_share(name: str) -> bool:
    """Whether a name with no unit is that of a share, whose values then tell a ratio from a percentage."""
    return bool(set(words_of(name)) & _set("rate utilization utilisation util availability apdex"))


@lru_cache(maxsize=4096)
def subject_of(name: str) -> frozenset[str]:
    """The words of a name that are not those of any service's metrics: `charge` in `charge_error_rate`."""
    return frozenset(
        word for word in words_of(name) if word not in _GENERAL and not _QUANTILE.fullmatch(word)
    )


def is_about_work(meaning: Meaning) -> bool:
    """Whether a metric is about the messages that a service consumes, or the jobs that it runs."""
    subject = meaning.subject
    is_named = bool(subject & _WORK) or any(map(subject.issuperset, _WORK_PAIRS))
    return is_named and meaning.side == "server" and not subject & _SENDING


def is_level(name: str) -> bool:
    """Whether the name says that the metric is an amount at one moment, which no running total is."""
    return bool(set(words_of(name)) & (_LEVELS | _USED | _FREE | _set("rate per avg average mean max min")))


def meaning_of_name(name: str, type_: MetricType | None = None, unit: MetricUnit | None = None) -> Meaning:
    """What `name` says, given the type and the unit where they are known."""
    words = words_of(name)
    present = frozenset(words)
    unit = unit or unit_in(words)
    digits = next((found[1] or found[2] for word in words if (found := _QUANTILE.fullmatch(word))), None)
    quantile = (
        (1.0 if digits == "100" else float(f"0.{digits}")) if digits else 0.5 if "median" in words else None
    )
    meaning = Meaning(type_, unit, quantile=quantile)
    role = _role(words, meaning)
    bad: Direction | None = BAD_DIRECTION.get(role)
    if role in RESOURCES and present & _FREE:
        bad = "down"
    elif role == "cache" and present & _MISSES:
        bad = "up"
    elif role == "slo" and present & _FREE:
        bad = "down"
    return replace(
        meaning,
        role=role,
        bad=bad,
        # OpenTelemetry's `messaging.client.consumed.messages` counts work that comes in.
        side="client" if present & _CLIENT and not present & {"server", "consumed"} else "server",
        subject=subject_of(name),
    )


def _role(words: list[str], known: Meaning) -> MetricRole:
    """The first rule that fits: `cpu_throttled` is saturation, and `request_errors` are no requests."""
    present, pairs = frozenset(words), set(pairwise(words))
    last = words[-1] if words else ""
    is_time, is_share = known.unit in SECONDS_PER_UNIT, known.unit in PERCENT_PER_UNIT
    is_total = known.type == "counter" or last == "total"
    if (last in ("created", "info") and not is_total) or present & _BOOKKEEPING:
        return "internal"
    if pairs & {("start", "time"), ("boot", "time")} or ("last" in present and "time" in present):
        return "internal"
    if last == "up" and not is_total:
        return "up"
    if present & {"burn", "burnrate"} or ("error", "budget") in pairs:
        return "slo"
    if (present & _RUNTIME and not is_share) or (present & _set("page major minor") and "faults" in present):
        return "runtime"
    if present & _LATENCY and not is_share and not present & (_LIMITS | _WAITING):
        return "latency"
    if present & _RESTARTS:
        return "restarts"
    if present & _REJECTIONS or pairs & {("rate", "limited"), ("limit", "exceeded"), ("client", "errors")}:
        return "rejections"
    if pairs & _DEAD_LETTERS or present & {"dlq", "deadletter", "deadletters"}:
        return "errors"
    if present & _ERRORS or (present & _TIMEOUTS and not is_time):
        return "errors"
    is_maximum = "max" in present and not is_time and not present & _set("lag depth age")
    if (present & (_LIMITS | _TIMEOUTS) or is_maximum) and not (is_share or is_total or present & _USED):
        return "limit"
    if present & _SUCCESS and not is_time:
        return "success" if is_share or present & _set("rate availability apdex") else "throughput"
    if present & (_MISSES | {"hit", "hits"}) and (is_share or present & {"cache", "rate"}):
        return "cache" if is_share or "rate" in present else "throughput"
    if present & _RETRIES:
        return "retries"
    return _role_of_amount(present, pairs, known, is_total)


def _role_of_amount(
    present: frozenset[str], pairs: set[tuple[str, str]], known: Meaning, is_total: bool
) -> MetricRole:
    is_time, is_flow = known.unit in SECONDS_PER_UNIT, is_total or known.unit in _PER.values()
    if present & _WAITING or (present & _HELD and not is_flow):
        return "saturation"
    if "cpu" in present:
        return "cpu"
    if present & (_MEMORY | _DISK) and not (is_flow or is_time or present & _TRANSFER):
        return "limit" if "total" in present else "memory" if present & _MEMORY else "disk"
    is_spread = known.type in ("histogram", "summary") or known.quantile is not None
    is_timed = is_time and not is_total and (is_spread or present & (_REQUESTS | {"response"}))
    if is_timed or pairs & {("response", "time"), ("request", "time"), ("processing", "time")}:
        return "latency"
    is_per_item = any(first == "per" and second not in _PER for first, second in pairs)
    if present & _REQUESTS and not (is_per_item or is_time or known.unit in (*SIZES, *PERCENT_PER_UNIT)):
        if present & _set("active current concurrent progress inprogress"):
            return "saturation"
        return "other" if present & _LEVELS or is_spread else "requests"
    return "throughput" if is_flow else "other"
