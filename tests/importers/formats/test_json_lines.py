import json
import random
from collections import Counter
from datetime import UTC, timedelta, timezone

import pytest

from rca_mcp.analysis.window import from_micros
from rca_mcp.importers.formats.bulk import blocks
from rca_mcp.importers.formats.bulk.json_blocks import store_regular_lines
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.source import Source
from rca_mcp.snapshot import Snapshot

NAME = "cart-1.log"
ODD_VALUES = [
    None,
    "",
    " ",
    "x",
    "WARN ",
    "{",
    '{"msg":"in"}',
    "a\n",
    'é"\\',
    0,
    55,
    1.5,
    True,
    [],
    ["a"],
    [{"a": 1}],
    {},
    {"z": {"y": 1}},
    {"level": "error", "msg": "nested"},
    400,
    "0000",
    "N/A",
    "%{id}",
    "AB" * 16,
    f"00-{'ab' * 16}-{'cd' * 8}-01",
    f"00-{'00' * 16}-{'00' * 8}-00",
    f"Root=1-{'ab' * 4}-{'cd' * 12};Sampled=1",
]
ODD_KEYS = [
    "time",
    "Timestamp",
    "@t",
    "level",
    "Severity",
    "status",
    "service",
    "app",
    "pod",
    "msg",
    "message",
    "traceId",
    "http",
    "log",
    "v",
    "extra",
    "instance",
    "levelno",
    "record",
    "stream",
    "traceparent",
]


def iso(ts, hours):
    return from_micros(ts).replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=hours))).isoformat()


LOGGERS = {
    "zap": lambda ts, n: {
        "level": "info",
        "ts": ts / 1e6,
        "msg": f"took {n}ms",
        "service": "cart",
        "ok": True,
    },
    "pino": lambda ts, n: {
        "level": 30,
        "time": ts // 1000,
        "msg": "done",
        "req": {"id": n, "headers": {"a": "b,"}},
    },
    "bunyan": lambda ts, n: {
        "name": "cart",
        "hostname": "h",
        "level": 40,
        "msg": "m",
        "time": iso(ts, 0)[:-6] + "Z",
        "v": 0,
    },
    "ecs": lambda ts, n: {
        "@timestamp": iso(ts, n % 9 - 4.5),
        "log": {"level": "ERROR", "logger": "l"},
        "message": "m",
        "service": {"name": "cart"},
        "trace.id": str(n),
    },
    "bare": lambda ts, n: {"time": iso(ts, 0)[:-6], "message": ["[warn] a", "b ERROR c", "plain"][n % 3]},
    "python": lambda ts, n: {
        "asctime": iso(ts, 0)[:23].replace(".", ","),
        "levelname": "INFO",
        "message": "m",
    },
    "postgres": lambda ts, n: {"time": iso(ts, n % 5 - 2)[:-3].replace("T", " "), "level": "LOG", "msg": "m"},
    "nanos": lambda ts, n: {
        "timestamp": str(ts * 1000 + 999),
        "severity": "Warning",
        "text": "password=hunter2",
    },
}


def lines_of(logger, count):
    draw = random.Random(logger)
    for number in range(count):
        record = LOGGERS[logger](1773489600 * 10**6 + draw.randrange(10**10), number)
        while number > 20 and draw.random() < 0.15:
            holder = draw.choice(
                [record, *(value for value in record.values() if type(value) is dict and value)]
            )
            key = draw.choice([*holder, *draw.choices(ODD_KEYS, k=3)])
            holder[key] = json.loads(json.dumps(draw.choice(ODD_VALUES)))
            if draw.random() < 0.2:
                del holder[key]
        line = json.dumps(record, ensure_ascii=bool(number % 2))
        twice = f'{line[:-1]}, "{draw.choice(list(record) or "a")}": "again"}}'
        yield (
            draw.choice([line[:-9], "", "  ", "text", "[1]", f" {line} ", twice])
            if number % 50 == 49
            else line
        )


def stored(snapshot):
    rows = snapshot.rows("SELECT * FROM logs")
    return Counter((*row[:-1], json.dumps(json.loads(row[-1]), sort_keys=True)) for row in rows)


@pytest.mark.parametrize("logger", LOGGERS)
def test_sql_stores_the_same_rows_as_the_general_reader(logger, tmp_path, parse):
    lines = list(lines_of(logger, 1_500))
    parsed = parse("\n".join(lines) + "\n", NAME)
    general, bulk = Snapshot.in_memory(), Snapshot.in_memory()
    general.writer().write(parsed.rows)

    block = blocks.LineBlock((tmp_path / NAME).read_bytes(), 0, len(lines), True, str(tmp_path / NAME))
    reading = Reading(Source(tmp_path / NAME, NAME), bulk, ImportOptions(), tmp_path, named=True)
    writer = reading.writer
    left = store_regular_lines(block, reading)
    assert all(lines[offset] == line for offset, line in left)
    writer.write(parse("\n".join([*lines[:10], *(line for _, line in left)]) + "\n", NAME).rows[10:])

    assert stored(bulk) - stored(general) == stored(general) - stored(bulk) == Counter()
    assert len(left) < len(lines) / 4


def test_odd_lines_in_a_large_file_are_read_or_counted(imported):
    line = json.dumps({"time": "2026-03-14T12:00:00Z", "level": "info", "msg": "fine " + "x" * 200}) + "\n"
    count = blocks.MIN_BYTES // len(line) + 1
    crash = "panic: nil map\n\ngoroutine 1 [running]:\n"
    content = (line * count + crash + line + "stray\n").encode() + b'{"msg":"caf\xe9"}\n' + line[:30].encode()
    snapshot, (summary,) = imported({"cart.log": content})
    assert (summary.records, summary.not_understood) == (count + 3, 2)
    assert f"not understood: lines {count + 5}, {count + 7}" in summary.notes
    others = (
        "SELECT hour(ts), service, level, message FROM logs WHERE message NOT LIKE 'fine%' ORDER BY level"
    )
    assert snapshot.rows(others) == [
        (12, "cart", "fatal", crash.strip()),
        (None, "cart", None, "café"),
    ]


def test_a_time_under_an_unknown_name_is_found(parse):
    assert (
        parse('{"when": "2026-03-14 12:00:00Z", "msg": "a"}\n' * 2).column("ts") == [1773489600 * 10**6] * 2
    )


@pytest.mark.parametrize(
    ("record", "service", "level", "message"),
    [
        ({"level": 50, "err": {"type": "Error", "message": "boom"}}, None, "error", "boom"),
        ({"level": "WARN", "fields": {"message": "slow"}}, None, "warn", "slow"),
        ({"MessageTemplate": "Slow {X}", "Properties": {"Application": "cart"}}, "cart", None, "Slow {X}"),
        ({"@message": {"level": "error", "msg": "boom", "service": "cart"}}, "cart", "error", "boom"),
        ({"method": "GET", "path": "/a", "response_code": 503}, None, "error", "GET /a status=503"),
        ({"level": 20, "levelname": "INFO", "msg": "up"}, None, "info", "up"),
        ({"error_severity": "FATAL", "message": "full"}, None, "fatal", "full"),
    ],
    ids=["pino", "tracing", "Serilog", "Logs Insights", "Envoy", "Python", "PostgreSQL"],
)
def test_each_producers_message_is_found(parse, record, service, level, message):
    line = json.dumps({"time": "2026-03-14T12:00:00Z"} | record) + "\n"
    assert [row[1:4] for row in parse(line).rows] == [(service, level, message)]


@pytest.mark.parametrize("padding", [0, blocks.MIN_BYTES // 100], ids=["in Python", "in DuckDB"])
def test_serilogs_lines_with_no_level_are_info(imported, padding):
    line = {"@t": "2026-03-14T12:00:00Z", "@mt": "ERROR count is {N}", "N": "0" * padding}
    records = [line] * 100 + [line | {"@l": "Warning"}] * 2 + [line | {"level": "error"}]
    snapshot, _ = imported({"cart.log": "".join(json.dumps(record) + "\n" for record in records)})
    levels = snapshot.rows("SELECT level, count(*) FROM logs GROUP BY 1")
    assert dict(levels) == {"info": 100, "warn": 2, "error": 1}
