"""Realistic JSON log lines for the benchmarks, generated inside DuckDB so that ten million take seconds."""

from pathlib import Path

import duckdb

SECONDS_COVERED = 7_200
ONSET_SHARE = 0.75
RARE_PHRASE = "connection pool exhausted"

_SERVICES = "gateway checkout payments cart catalog search orders shipping auth inventory email ledger"


def write_logs(path: Path, lines: int, nested: bool = False) -> None:
    """Two hours of twelve services; `payments` fails in the last quarter. Some lines hold a secret.

    With `nested`, the request's fields are an object of their own, as ECS and pino write them.
    """
    request = "{'method': method, 'status_code': status} AS http" if nested else "method, status"
    with duckdb.connect() as connection:
        connection.execute(
            f"""
            COPY (
                SELECT
                    strftime(TIMESTAMP '2026-03-02 09:00:00' + to_microseconds(micros), '%Y-%m-%dT%H:%M:%S.%gZ')
                        AS timestamp,
                    CASE WHEN failing THEN 'ERROR' WHEN kind = 0 THEN 'WARN' WHEN kind < 4 THEN 'DEBUG'
                        ELSE 'INFO' END AS level,
                    service,
                    CASE
                        WHEN failing THEN format('{RARE_PHRASE}: waited {{}}ms for 1 of 20 connections', a)
                        WHEN hash(i, 7) % 5000 = 0
                            THEN format('connecting to postgres://app:{{}}@db-{{}}:5432/shop', id[:14], b)
                        WHEN kind = 0 THEN format('slow query took {{}}ms: SELECT * FROM orders WHERE id = {{}}', a, i)
                        WHEN kind < 4 THEN format('cache miss for key session:{{}}', id[:12])
                        WHEN kind < 10 THEN format('{{}} /api/v1/{{}}/{{}} completed in {{}}ms', method, service, i, a)
                        WHEN kind < 13 THEN format('user {{}} added {{}} items to the basket', 1000 + i % 90000, b)
                        WHEN kind < 15 THEN format('published event {{}} to partition {{}}', id::UUID, b)
                        WHEN kind < 17
                            THEN format('accepted connection from 10.{{}}.{{}}.7:{{}}', b, a % 250, 30000 + a)
                        WHEN kind < 19 THEN 'health check passed'
                        ELSE format('refreshed access token for client {{}}', b)
                    END AS message,
                    id AS trace_id,
                    format('{{}}-7c9f8d6b5-{{}}', service, ['x2kqp', 'm4vzt', 'b8wrn'][1 + b % 3]) AS pod,
                    {request},
                    a / 10 AS duration_ms
                FROM (
                    SELECT *, service = 'payments' AND i > {int(lines * ONSET_SHARE)} AND kind < 8 AS failing,
                        CASE WHEN failing THEN 503 ELSE 200 END AS status
                    FROM (
                        SELECT i, i * {SECONDS_COVERED * 10**6 // lines} AS micros, md5(i::VARCHAR) AS id,
                            string_split('{_SERVICES}', ' ')[1 + (hash(i, 1) % 12)::INT] AS service,
                            ['GET', 'GET', 'POST', 'PUT'][1 + (hash(i, 2) % 4)::INT] AS method,
                            hash(i, 3) % 20 AS kind, (hash(i, 4) % 3000)::INT AS a, (hash(i, 5) % 16)::INT AS b
                        FROM range({lines}) numbers(i)
                    )
                )
            ) TO $path (FORMAT json)
            """,
            {"path": str(path)},
        )
