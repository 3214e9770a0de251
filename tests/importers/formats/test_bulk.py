"""Large logs are read in DuckDB. That must give the general reader's rows, in the same order, and its summary."""

import json
import random
import re
from datetime import timedelta, timezone
from pathlib import Path

import duckdb
import pytest

from rca_mcp.analysis.window import from_micros
from rca_mcp.importers import source
from rca_mcp.importers.exports import fill
from rca_mcp.importers.formats.bulk import blocks, handover, loose_patterns
from rca_mcp.importers.formats.lines import failures, joining, klog, line_reader, plain, proxy_log, syslog
from rca_mcp.importers.inputs import find_inputs
from rca_mcp.importers.options import ImportOptions
from rca_mcp.snapshot import Snapshot

SERVER_LINES = Path(__file__).with_name("server_lines.txt").read_text().splitlines()
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
ODD_TEXTS = [
    *("", " ", "\t", "  ", "é", "→", "\xa0", "\u2003", "\x1b[31m", "\x1f", "\\", '"', '\\"', "\\n", "=", ":"),
    *("-", "|", "[", "]", '] "', "{", "}", '{"a": 1}', '\t{"k":1}', "- ", ":  ", " : ", "0", "1.50", "-0"),
    *("0.00001", "12:30:45", "UTC ", "PM ", "ERROR", " ERROR ", "INFO ", "[warn] ", "error: ", "DETAIL:  "),
    *("ОШИБКА:  ", "Caused by: ", "panic: ", "[main] ", "[pod/a/b] ", "[12] LOG ", "7 --- [cart] [main] "),
    *(f" trace_id={TRACE}", f" traceId: {TRACE}é", f"[cart,{TRACE},{TRACE[:16]}] ", f" trace={'0' * 32}"),
    *(f" Root=1-{TRACE[:8]}-{TRACE[8:]}", "7 --- [é] [ ] ", " at=error", " service=18ms", " level=warn"),
    *(" msg=again", " pod=x-1", " stream=own", " status=503", " time=soon", "password=hunter2 ", "a=b c=d "),
    *("E0211 19:03:32.472695 23 a.go:2] ", "GET /a 500 ", "main.run(0x1)", f"app/{TRACE}"),
    *("2026-03-02T09:00:00Z ", "Mar  2 09:00:00 host app[1]: "),
    *("stdout F ", f" [café,{TRACE},{TRACE[:16]}]", " Msg=other", " Level=error", f"path=/a/{TRACE} "),
    *('"x": nan, ', '"Level": "fatal", ', '"list": [1, {"stream": 1}], ', '"a\\\\": {"b": 1}, '),
    '1.2.3.4 - - [02/Mar/2026:09:00:00 +0000] "GET / HTTP/1.1" 200 1',
]
STACK_TRACES = [
    ["java.io.IOException: reset", "\tat a.B.c(B.java:1)", "Caused by: x.Y", "\t... 3 more"],
    [
        "Traceback (most recent call last):",
        '  File "a.py", line 1, in f',
        "    x()",
        "KeyError: 1",
        "after it",
    ],
    ["TypeError: x is undefined", "    at f (/a.js:1:2)"],
    ["panic: nil map", "", "goroutine 1 [running]:", "main.run()", "\t/a.go:1 +0x1"],
    ["ValueError: first line", "second line", "third line"],
    ["# User@Host: a[a] @ h []", "# Query_time: 1.5  Lock_time: 0.1", "SELECT 1"],
    [""],
]


def iso(ts, separator="T", digits=3):
    return from_micros(ts).isoformat(separator, "microseconds")[: 20 + digits].rstrip(".")


def level(draw):
    return draw.choice(["INFO", "INFO", "DEBUG", "WARN", "ERROR"])


def access_line(ts, draw):
    path, status = f"/a/{draw.randrange(99)}?q=1", draw.choice([200, 404, 500])
    line = f"{draw.choice(['10.0.0.7', '::1'])} - {draw.choice('-u')} [{from_micros(ts):%d/%b/%Y:%H:%M:%S} -0130] "
    rest = draw.choice(["", ' "-" "curl/8 (a; b)"', ' "" "-" "-"', ' "http://a/" "x" rt=0.1 [up-80] "a b"'])
    return f'{line}"GET {path} HTTP/1.1" {status} {draw.choice(["-", "12"])}{rest}'


DIALECTS = {
    "access log": access_line,
    "log4j": lambda ts, draw: (
        f"{iso(ts, ' ').replace('.', ',')} {level(draw):5} [t-1] a.B - took {ts % 99} ms"
    ),
    "Spring": lambda ts, draw: (
        f"{iso(ts)}+02:00 {level(draw):>5} 7 --- [cart] [nio-1] a.B     : took {ts % 99} ms"
    ),
    "Logback": lambda ts, draw: f"{iso(ts)}Z [main] {level(draw)} a.B - done",
    "Python": lambda ts, draw: f"{iso(ts, ' ')} - shop.cart - {level(draw)} - done",
    "brackets": lambda ts, draw: (
        f"[{iso(ts - 3600 * 10**6, ' ', 0)}] [{level(draw).lower()}] user {ts % 9} left"
    ),
    "logfmt": lambda ts, draw: (
        f'ts={iso(ts)}Z level={level(draw)} msg="said \\"{ts % 9}\\"" n={ts % 99} id="7" url=/a'
    ),
    "untimed logfmt": lambda ts, draw: f'level={level(draw)} msg="cache miss" key=k{ts % 9}',
    "JSON": lambda ts, draw: json.dumps(
        {"time": iso(ts, digits=0) + "Z", "level": level(draw), "msg": "m", "a": {"b": 1}}
    ),
    "levels": lambda ts, draw: draw.choice(
        [f"{level(draw)} took 3 ms", f"[{level(draw)}] ok", f"{level(draw)}:root:ok"]
    ),
    "prose": lambda ts, draw: draw.choice(["Received an order", "worker 3 is idle", "job done with ERROR 4"]),
}
PODS = ["cart-5dc8d4f9fd-46997", "cart-5dc8d4f9fd-x2kqp", "db-0"]


def cri_lines(ts, text, draw, stream):
    cut = draw.randrange(len(text) + 1) if draw.random() < 0.02 else 0
    start = f"{iso(ts, digits=6)}789Z {('stdout', 'stdout', 'stderr')[stream]}"
    return [f"{start} P {text[:cut]}"] * bool(cut) + [f"{start} F {text[cut:]}"]


def docker_lines(ts, text, draw, stream):
    cut = draw.randrange(len(text) + 1) if draw.random() < 0.02 else 0
    record = {"stream": ("stdout", "stdout", "stderr")[stream], "time": f"{iso(ts, digits=6)}Z"}
    parts = filter(None, (text[:cut], f"{text[cut:]}\n"))
    return [json.dumps({"log": part} | record, separators=(",", ":"), ensure_ascii=False) for part in parts]


WRAPPERS = {
    "none": lambda ts, text, draw, stream: [text],
    "CRI": cri_lines,
    "Docker": docker_lines,
    "kubectl": lambda ts, text, draw, stream: [f"[pod/{PODS[stream]}/app] {iso(ts, digits=6)}000Z {text}"],
    "timestamps": lambda ts, text, draw, stream: [f"{iso(ts + 7200 * 10**6, digits=6)}000+02:00 {text}"],
    "Compose": lambda ts, text, draw, stream: (
        [f"\x1b[36m{('web-1 ', 'web-1', 'db-1')[stream]} |\x1b[0m {text}"]
        if draw.random() < 0.01
        else [f"{('web-1  ', 'web-1 ', 'db-1 ')[stream]}| {text}"]
    ),
}
NEED_A_TIME = ("untimed logfmt", "levels", "prose")
CASES = [
    (wrapper, dialect)
    for wrapper in WRAPPERS
    for dialect in DIALECTS
    if (wrapper, dialect) != ("none", "JSON")
    and not (wrapper in ("none", "Compose") and dialect in NEED_A_TIME)
]
QUICK_CASES = [
    *(("none", "access log"), ("none", "log4j"), ("none", "logfmt"), ("CRI", "JSON"), ("Docker", "Spring")),
    *(("kubectl", "levels"), ("timestamps", "prose"), ("Compose", "Python")),
]


def changed(text, draw):
    """`text` with something odd put in, most often between two words."""
    gaps = [found.end() for found in re.finditer(r'^|[ "={\]]|$', text)]
    at = draw.choice(gaps) if draw.random() < 0.8 else draw.randrange(len(text) + 1)
    return text[:at] + draw.choice(ODD_TEXTS) + text[at + draw.choice([0, 0, 0, 1, 5, 999]) :]


def log_text(wrapper, dialect, seed, records, odd_share):
    draw, ts, streams = random.Random(f"{wrapper} {dialect} {seed}"), 1772442000 * 10**6, ([], [], [])
    lines = []
    for number in range(records):
        ts += draw.choice([0, 10**3, 10**5, 10**6, 7 * 10**6])
        stream, texts = draw.randrange(len(streams)), [DIALECTS[dialect](ts, draw)]
        while number > 200 and draw.random() < odd_share:
            texts = draw.choice(
                [[changed(texts[0], draw), *texts[1:]]] * 4
                + [texts + draw.choice(STACK_TRACES), [draw.choice(SERVER_LINES)]]
            )
        delay = draw.choice([0, 0, 500, 3 * 10**6])
        for text in texts:
            streams[stream].extend(WRAPPERS[wrapper](ts + delay, text, draw, stream))
        if number > 200 and draw.random() < odd_share / 20:
            streams[stream].append(changed(streams[stream][-1], draw))
        # The lines of a stack trace may come among those of other streams.
        for waiting in streams:
            taken = len(waiting) if wrapper == "none" else draw.randrange(1, 5)
            lines += waiting[:taken]
            del waiting[:taken]
    return "\n".join(lines)[: -draw.choice([1, 40, 60])]


def import_as(text, folder, monkeypatch, block_bytes, **options):
    """The rows and the summary, read in blocks of about this size; or by the general reader, if it is None."""
    (folder / "cart-1.log").write_bytes(text.encode())
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "MIN_BYTES", 1_000 if block_bytes else 2**40)
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes or 2**40)
        patch.setattr(source, "PIECE_BYTES", 2**13)
        snapshot = Snapshot.in_memory(steps=())
        inputs = find_inputs([folder / "cart-1.log"], folder)
        summaries = fill(snapshot, inputs, ImportOptions(**options), folder)
    rows = snapshot.rows("FROM logs ORDER BY rowid")
    return [(*row[:-1], json.loads(row[-1])) for row in rows], summaries


@pytest.fixture
def lines_read_in_python(monkeypatch):
    """Counts them. Records close after 40 later ones here, so that a small file has some that do."""
    for module in (joining, line_reader, handover):
        monkeypatch.setattr(module, "MAX_OPEN_RECORDS", 40)
    for method in (joining.Joiner.finished, joining.Joiner.numbered):
        monkeypatch.setattr(method, "__defaults__", (40,))
    numbers, add = [], line_reader.LineReader.add
    monkeypatch.setattr(line_reader.LineReader, "add", lambda *given: add(*given) or numbers.append(given[1]))
    return numbers


def check_same(text, folder, monkeypatch, numbers, blocks_wanted, **options):
    """Gives the share of the lines that SQL alone read."""
    general_rows, general_summary = import_as(text, folder, monkeypatch, None, **options)
    numbers.clear()
    rows, summary = import_as(text, folder, monkeypatch, len(text) // blocks_wanted + 2**13, **options)
    for row, general_row in zip(rows, general_rows, strict=False):
        assert row == general_row
    assert len(rows) == len(general_rows)
    assert summary == general_summary
    return 1 - len(numbers) / (text.count("\n") + 1)


@pytest.mark.parametrize(
    ("wrapper", "dialect"),
    [pytest.param(*case, marks=[] if case in QUICK_CASES else pytest.mark.slow) for case in CASES],
)
def test_sql_and_python_give_the_same_rows(wrapper, dialect, tmp_path, monkeypatch, lines_read_in_python):
    text = log_text(wrapper, dialect, 0, 1_500, odd_share=0.15)
    assert check_same(text, tmp_path, monkeypatch, lines_read_in_python, 2) > 0.3


@pytest.mark.parametrize(
    "options",
    [{"zone": timezone(timedelta(hours=2))}, {"service": "shop", "since": 1772442600 * 10**6, "mask": False}],
    ids=["zone", "service and window"],
)
def test_options_count_on_both_paths(options, tmp_path, monkeypatch, lines_read_in_python):
    text = log_text("CRI", "log4j", 0, 600, odd_share=0.05)
    assert check_same(text, tmp_path, monkeypatch, lines_read_in_python, 1, **options) > 0.5


def test_python_reads_a_block_that_duckdb_sees_otherwise(tmp_path, monkeypatch, lines_read_in_python):
    text = "\ufeff" * 2 + log_text("none", "log4j", 0, 100, odd_share=0)
    assert check_same(text, tmp_path, monkeypatch, lines_read_in_python, 1) == 0


def test_lines_under_a_heading_keep_its_service(tmp_path, monkeypatch, lines_read_in_python):
    text = log_text("none", "log4j", 0, 600, odd_share=0)
    text = f"{text}\n==> db.log <==\n{text}\n{text}"
    assert 0.1 < check_same(text, tmp_path, monkeypatch, lines_read_in_python, 9) < 0.34


def test_a_loosened_pattern_matches_wherever_its_original_does():
    lines = [*SERVER_LINES, *(line for trace in STACK_TRACES for line in trace), "Fehlerüber.Error: é"]
    missed = "SELECT line FROM (SELECT unnest(?::VARCHAR[]) AS line) WHERE NOT regexp_matches(line, ?)"
    checked = 0
    for pattern in (*proxy_log.LINES, *syslog.LINES, klog.LINE, plain.BEFORE_TIME, failures.ANY_OF_THESE):
        matched = [line for line in lines if pattern.match(line)]
        assert duckdb.execute(missed, [matched, f"^{loose_patterns.loosened(pattern)}"]).fetchall() == []
        checked += len(matched)
    assert checked > 50
