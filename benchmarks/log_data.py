"""Realistic logs for the benchmarks, generated inside DuckDB so that ten million lines take seconds."""

from pathlib import Path

import duckdb

SECONDS_COVERED = 7_200
ONSET_SHARE = 0.75
RARE_PHRASE = "connection pool exhausted"

_SERVICES = "gateway checkout payments cart catalog search orders shipping auth inventory email ledger"


_FRAMES = "".join(
    f"\n\tat com.shop.{place}({place.split('.')[1]}.java:{40 + 7 * depth})"
    for depth, place in enumerate(
        ["db.Pool.acquire", "db.Session.begin", "pay.Ledger.charge", "pay.Handler.post", "web.Router.route"]
        * 3
    )
)
_TRACE = (
    f"CASE WHEN failing THEN '\njava.sql.SQLTransientConnectionException: timed out{_FRAMES}' ELSE '' END"
)
_MILLIS = "strftime(ts, '%Y-%m-%dT%H:%M:%S.%gZ')"
_NANOS = "strftime(ts + to_microseconds(40), '%Y-%m-%dT%H:%M:%S.%f123Z')"
_JSON = f"""to_json({{'timestamp': {_MILLIS}, 'level': level, 'service': service, 'message': message,
    'trace_id': id, 'method': method, 'status': status, 'duration_ms': a / 10}})::VARCHAR"""
_PLAIN = f"""format('{{}} {{:<5}} [http-exec-{{}}] com.shop.{{}}.Handler - {{}} trace_id={{}}{{}}',
    strftime(ts, '%Y-%m-%d %H:%M:%S.%g'), level, b, service, message, id, {_TRACE})"""
_UNTIMED = f"format('{{}} {{}}{{}}', level, message, {_TRACE})"
_CRI = f"{_NANOS} || ' stdout F '"
_KUBECTL = f"format('[pod/{{}}/{{}}] {{}} ', pod, service, {_NANOS})"
_AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Version/18.1 Safari/604.1",
    "okhttp/4.12.0",
    "kube-probe/1.31",
]


def _wrapped(prefix: str, text: str) -> str:
    return f"{prefix} || replace({text}, chr(10), chr(10) || {prefix})"


TEXT_FORMATS = {
    "access log": f"""format('10.{{}}.{{}}.7 - - [{{}} +0000] "{{}} {{}} HTTP/1.1" {{}} {{}} "{{}}" "{{}}"',
        b, a % 250, strftime(ts, '%d/%b/%Y:%H:%M:%S'), method,
        format(['/api/v1/{{}}/{{}}', '/{{}}?page={{}}', '/static/{{}}-{{}}.js'][1 + kind::INT % 3], service, i % 90000),
        CASE WHEN failing THEN 500 WHEN kind = 0 THEN 404 ELSE 200 END, 10 * a,
        CASE WHEN kind < 8 THEN '-' ELSE 'https://shop.example/' || service END, {_AGENTS}[1 + b % 4])""",
    "plain text with stack traces": _PLAIN,
    "logfmt": f"""format('time={{}} level={{}} service={{}} msg="{{}}" trace_id={{}} pod={{}} method={{}} status={{}} '
        || 'duration_ms={{}}', {_MILLIS}, lower(level), service, message, id, pod, method, status, a / 10)""",
    "CRI around JSON": f"{_CRI} || {_JSON}",
    "CRI around plain text": _wrapped(_CRI, _PLAIN),
    "kubectl around JSON": f"{_KUBECTL} || {_JSON}",
    "kubectl around untimed text": _wrapped(_KUBECTL, _UNTIMED),
}
"""SQL for the text of one record. Stack traces have 16 lines, and follow the errors, which are 0.8% of the records."""


def write_logs(path: Path, lines: int, nested: bool = False) -> None:
    """JSON lines. With `nested`, the request's fields are an object of their own, as ECS and pino write them."""
    request = "{'method': method, 'status_code': status} AS http" if nested else "method, status"
    columns = f"{_MILLIS} AS timestamp, level, service, message, id AS trace_id, pod, {request}, a / 10 AS duration_ms"
    _write(path, lines, columns, "FORMAT json")


def write_text_logs(path: Path, records: int, text_format: str) -> None:
    """The same records as `write_logs` gives, in one of `TEXT_FORMATS`."""
    _write(path, records, TEXT_FORMATS[text_format], "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''")


def _write(path: Path, records: int, columns: str, options: str) -> None:
    """Two hours of twelve services; `payments` fails in the last quarter. Some lines hold a secret."""
    micros_apart = SECONDS_COVERED * 10**6 // records
    with duckdb.connect() as connection:
        connection.execute(
            f"""
            SET enable_progress_bar = false;
            COPY (
                WITH drawn AS (
                    SELECT i, md5(i::VARCHAR) AS id,
                        TIMESTAMP '2026-03-02 09:00:00' + to_microseconds(i * {micros_apart}) AS ts,
                        string_split('{_SERVICES}', ' ')[1 + (hash(i, 1) % 12)::INT] AS service,
                        ['GET', 'GET', 'POST', 'PUT'][1 + (hash(i, 2) % 4)::INT] AS method,
                        hash(i, 3) % 20 AS kind, (hash(i, 4) % 3000)::INT AS a, (hash(i, 5) % 16)::INT AS b
                    FROM range({records}) numbers(i)
                ), records AS (
                    SELECT *, service = 'payments' AND i > {int(records * ONSET_SHARE)} AND kind < 8 AS failing,
                        CASE WHEN failing THEN 503 ELSE 200 END AS status,
                        CASE WHEN failing THEN 'ERROR' WHEN kind = 0 THEN 'WARN' WHEN kind < 4 THEN 'DEBUG'
                            ELSE 'INFO' END AS level,
                        format('{{}}-7c9f8d6b5-{{}}', service, ['x2kqp', 'm4vzt', 'b8wrn'][1 + b % 3]) AS pod,
                        CASE
                            WHEN failing THEN format('{RARE_PHRASE}: waited {{}}ms for 1 of 20 connections', a)
                            WHEN hash(i, 7) % 5000 = 0
                                THEN format('connecting to postgres://app:{{}}@db-{{}}:5432/shop', id[:14], b)
                            WHEN kind = 0
                                THEN format('slow query took {{}}ms: SELECT * FROM orders WHERE id = {{}}', a, i)
                            WHEN kind < 4 THEN format('cache miss for key session:{{}}', id[:12])
                            WHEN kind < 10
                                THEN format('{{}} /api/v1/{{}}/{{}} completed in {{}}ms', method, service, i, a)
                            WHEN kind < 13 THEN format('user {{}} added {{}} items to the basket', 1000 + i % 90000, b)
                            WHEN kind < 15 THEN format('published event {{}} to partition {{}}', id::UUID, b)
                            WHEN kind < 17
                                THEN format('accepted connection from 10.{{}}.{{}}.7:{{}}', b, a % 250, 30000 + a)
                            WHEN kind < 19 THEN 'health check passed'
                            ELSE format('refreshed access token for client {{}}', b)
                        END AS message
                    FROM drawn
                )
                SELECT {columns} FROM records
            ) TO $path ({options})
            """,
            {"path": str(path)},
        )
