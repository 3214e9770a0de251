"""`check_metrics`: what changed, when and in what shape."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pydantic import Field

from rca_mcp.analysis.change import Change, detect
from rca_mcp.analysis.metrics.breakdown import find_label, label_names
from rca_mcp.analysis.metrics.meaning import HARM_ROLES, RESOURCES
from rca_mcp.analysis.series import Series
from rca_mcp.analysis.window import Window, to_micros
from rca_mcp.results.base import Output
from rca_mcp.results.metrics import FirstChangeItem, MetricsResult
from rca_mcp.text import names, one_line
from rca_mcp.tools.arguments import Compared
from rca_mcp.tools.metric_groups import concentration_items, describe_concentration, group_rows
from rca_mcp.tools.metric_rows import quantity, series_row
from rca_mcp.tools.page import Cursor, Page
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_NAME = "check_metrics"
_SYSTEM_ROWS = 24
_MOST_ROWS = 120
_FEW_SERIES = 4
_MOST_HARMED = 5
_MOST_CONCENTRATIONS = 6
_STRONG_SCORE = 1.2
_CROWDING = 0.15
"""How much each further series of one service is marked down, so that no service fills the page."""
_MINOR_WEIGHT = 0.3
_IDLE_SHARE = 0.25
_SIGNAL_ORDER = ("up", "errors", "latency", "requests", "saturation", None)
_HARM_ORDER = ("up", "errors", "work", "latency")


class _Arguments(Compared):
    metric: str | None = Field(None, description="Part of a name or label; gives more points.")
    by: str | None = Field(
        None, description="A label, like pod or route: requests, errors and latency (or metric) per value."
    )


def _selected(view: View, arguments: _Arguments, service: str | None, window: Window) -> list[Series]:
    """Internals and the parts of derived series are only listed for a `metric` that matches them."""
    owners = [own for name, own in view.analysis.metrics().items() if service in (None, name)]
    series = [one for own in owners for one in own.series]
    if arguments.metric:
        wanted = f"*{arguments.metric.lower().replace('[', '[[]')}*"
        every = [*series, *(one for own in owners for one in own.details)]
        series = [one for one in every if fnmatchcase(one.title.lower(), wanted)]
    if window.until:
        series = [part for one in series if (part := one.only(one.times <= to_micros(window.until)))]
    return [one for one in series if not window.since or one.times[-1] >= to_micros(window.since)]


def _changes(view: View, arguments: _Arguments, service: str | None, window: Window) -> list[Change]:
    if not (service or arguments.metric or arguments.baseline_until or window.parameters):
        return view.analysis.changes()
    changes = detect(_selected(view, arguments, service, window), view.onset(arguments).time)
    # When and how a series changed doesn't depend on where one starts looking.
    return [change.since(to_micros(window.since)) for change in changes] if window.since else changes


def _is_minor(change: Change) -> bool:
    """Whether it is seldom the trouble: a part, an internal, a busy counter, a nearly idle resource, a recovery."""
    series, meaning = change.series, change.series.meaning
    if series.is_detail or meaning.role == "runtime" or (meaning.role == "throughput" and series.is_rate):
        return True
    if meaning.role in RESOURCES and series.source:
        return max(change.baseline, change.extreme) < _IDLE_SHARE
    return meaning.role in HARM_ROLES and not change.worse


def _ranked(view: View, changes: Sequence[Change]) -> list[Change]:
    """Harm in derived series and `up` first, and then the most changed."""
    seen, sources = Counter[str | None](), set()
    keyed = []
    for change in sorted(changes, key=lambda change: (_is_minor(change), -change.score)):
        series = change.series
        # One quantile of a histogram stands for the others.
        source = (series.service, series.source, series.meaning.role)
        is_minor = _is_minor(change) or (series.source is not None and source in sources)
        sources.add(source)
        leads = (series.source or series.meaning.role == "up") and view.analysis.is_symptom(change)
        weight = change.score * (_MINOR_WEIGHT if is_minor else 1) / (1 + _CROWDING * seen[series.service])
        keyed.append(((is_minor or not leads, -weight, series.is_detail), change))
        seen[series.service] += 1
    return [change for _, change in sorted(keyed, key=lambda pair: pair[0])]


def _signals_first(view: View, changes: Sequence[Change], service: str) -> list[Change]:
    """Of what the service runs on, only what changed leads."""
    signals = view.analysis.signals(service)

    def place(change: Change) -> int:
        signal = signals.signal_of(change.series)
        is_quiet = change.start is None and (signal in ("up", "saturation") or change.series.peers > 1)
        return _SIGNAL_ORDER.index(None if is_quiet else signal)

    return sorted(changes, key=place)


def _harm_lines(view: View, symptoms: Sequence[Change]) -> list[str]:
    """For the services whose own errors, latency or liveness got worse, the strongest change of each."""
    harmed: dict[str, dict[str, Change]] = defaultdict(dict)
    for change in symptoms:
        service = change.series.service
        signals = view.analysis.signals(service)
        signal = "work" if signals.is_work_error(change.series) else signals.signal_of(change.series)
        if service and signal and signal in _HARM_ORDER:
            harmed[service].setdefault(signal, change)
    if not harmed:
        return ["No service's own errors, latency or liveness got worse by enough to matter."]
    lines = [
        f"{one_line(service, 60)} "
        + ", ".join(_harm(own[name], name == "work") for name in _HARM_ORDER if name in own)
        for service, own in list(harmed.items())[:_MOST_HARMED]
    ]
    rest = f"; and {len(harmed) - len(lines)} more" if len(harmed) > len(lines) else ""
    return [f"Harm (baseline -> typical since the change): {'; '.join(lines)}{rest}."]


def _unscraped_lines(changes: Sequence[Change]) -> list[str]:
    """Names the services whose `up` fell to 0 while they went on serving."""
    services = dict.fromkeys(one_line(one.series.service or "-", 60) for one in changes)
    text = f"Metrics are missing for {names(services)}: up fell to 0, but logs or spans show requests still served."
    return [text] if services else []


def _harm(change: Change, is_of_work: bool) -> str:
    series, meaning = change.series, change.series.meaning
    over = "" if change.ongoing else " (over)"
    if meaning.role == "up":
        return f"up at 0{over}"
    name = f"p{100 * meaning.quantile:g}" if meaning.quantile else meaning.role
    if is_of_work:
        name += f" of messages or jobs ({one_line(series.metric, 80)})"
    return f"{name} {quantity(series, change.baseline)} -> {quantity(series, change.level)}{over}"


def _order_of_onset(changes: Sequence[Change]) -> list[tuple[str, Change]]:
    """Each service's earliest change among its strong ones, the earliest service first."""
    strong = min(_STRONG_SCORE, 0.3 * max((change.score for change in changes), default=0))
    timed = [(one.changed_at, -one.score, index) for index, one in enumerate(changes) if one.changed_at]
    earliest: dict[str, Change] = {}
    for _, _, index in sorted(timed):
        change = changes[index]
        if _is_minor(change):
            continue
        if change.series.service and change.score >= strong and (change.ongoing or change.shape != "spike"):
            earliest.setdefault(change.series.service, change)
    return list(earliest.items())


def _nothing_found(view: View, service: str | None) -> str:
    known = view.snapshot.rows(
        "SELECT DISTINCT metric FROM metrics WHERE $service IS NULL OR service = $service ORDER BY 1",
        service=service,
    )
    whose = one_line(service or "The system", 100)
    has = (
        f"{whose} has: {names((name for (name,) in known), 40)}." if known else f"{whose} reports no metrics."
    )
    return f"No series match. {view.covered('metrics', 'metrics')} {has}"


def _grouped(view: View, arguments: _Arguments, by: str, service: str | None, window: Window) -> Output:
    onset = view.onset(arguments)
    series = _selected(view, arguments, service, window)
    if arguments.metric:
        series = [one for one in series if not one.is_detail] or series
        if not any(find_label(one, by) for one in series):
            series = _selected(view, arguments, service, window)
    else:
        series = [one for one in series if _is_headline(view, one)]
    since = max(onset.time, window.since or onset.time)
    rows = group_rows(series, by, to_micros(onset.time), to_micros(since)) if series else []
    head = f"By {one_line(by, 60)}: baseline -> since {view.time(since)}, the worst first. {view.baseline(onset)}"
    groups = [item for row in rows for item in row.items]
    changed = sum(any(one.worse for one in group.readings) for group in groups)
    result = MetricsResult(
        total=len(rows), changed=changed, baseline_until=onset.time, first_to_change=[], series=[], groups=[]
    )
    page = Page(
        view, _NAME, arguments.cursor, [head if rows else _nothing_found(view, service)], result, service
    )
    return page.of_all(rows, "groups", _MOST_ROWS)


def _is_headline(view: View, series: Series) -> bool:
    """Whether it is a service's request rate, error ratio, or the one latency that `by` shows."""
    signals = view.analysis.signals(series.service)
    signal = signals.signal_of(series)
    if signal != "latency":
        return signal in ("requests", "errors")
    shown = min(
        signals.latency, key=lambda one: (not label_names(one), abs((one.meaning.quantile or 0) - 0.95))
    )
    return series.metric == shown.metric


def _run(view: View, arguments: _Arguments) -> Output:
    service, window = view.scope(arguments)
    if arguments.by:
        return _grouped(view, arguments, arguments.by, service, window)
    onset = view.onset(arguments)
    changes = _ranked(view, _changes(view, arguments, service, window))
    changed = sum(change.start is not None for change in changes)
    symptoms = [change for change in changes if view.analysis.is_symptom(change)]
    concentrations = concentration_items(symptoms)[:_MOST_CONCENTRATIONS]
    first = "its own signals first" if service and not arguments.metric else "the most changed first"
    head = [f"{changed:,} of {len(changes):,} series changed; {first}. {view.baseline(onset)}"]
    if not arguments.metric:
        head += _harm_lines(view, symptoms) if _has_signals(view, service) else []
        head += _set_aside(view, service)
    unscraped = [one for one in changes if one.start is not None and view.analysis.is_unscraped(one.series)]
    head += _unscraped_lines(unscraped)
    head += map(describe_concentration, concentrations)
    order = (
        []
        if service
        else _order_of_onset([one for one in changes if not view.analysis.is_unscraped(one.series)])[:12]
    )
    if len(order) > 1:
        firsts = (f"{name} {view.time(one.changed_at)} ({one.series.metric})" for name, one in order)
        head.append(f"First to change: {names(firsts)}.")
    result = MetricsResult(
        total=len(changes),
        changed=changed,
        baseline_until=onset.time,
        first_to_change=[
            FirstChangeItem(service=name, metric=one.series.metric, changed_at=one.changed_at)
            for name, one in order
        ],
        series=[],
        concentrations=concentrations,
    )
    if service and not arguments.metric:
        listed = _signals_first(view, changes, service)
    elif arguments.metric:
        listed = changes
    else:
        # Across a whole system, series that didn't change are padding; `service` and `metric` reach them.
        listed = [one for one in changes if one.start is not None] or sorted(
            changes, key=lambda one: not _is_headline(view, one.series)
        )
    offset = Cursor.parse(arguments.cursor).offset
    limit = _MOST_ROWS if service or arguments.metric else _SYSTEM_ROWS
    detailed = len(changes) <= _FEW_SERIES
    rows = (series_row(view, change, window, detailed) for change in listed[offset : offset + limit])
    if not changes:
        head = [_nothing_found(view, service), *([] if arguments.metric else _set_aside(view, service))]
    return Page(view, _NAME, arguments.cursor, head, result, service).of(rows, len(listed), "series")


def _has_signals(view: View, service: str | None) -> bool:
    signals = [own.signals for name, own in view.analysis.metrics().items() if service in (None, name)]
    return any(one.errors or one.work_errors or one.latency for one in signals)


def _set_aside(view: View, service: str | None) -> list[str]:
    total = sum(
        own.outline.set_aside for name, own in view.analysis.metrics().items() if service in (None, name)
    )
    note = (
        f"{total:,} stored series are internals, or are summed up in those with a colon; metric reaches them."
    )
    return [note] if total else []


TOOL = Tool(
    _NAME,
    "Metrics against their baseline: when each series changed, its shape (step, ramp, sawtooth, spike), peak "
    "and present value. With no service: the most changed series of the system, and who changed first.",
    _Arguments,
    MetricsResult,
    _run,
)
