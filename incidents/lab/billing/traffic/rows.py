"""Inserts rows into the application's databases."""

from itertools import chain
from typing import Any

from rca_mcp.lab.customers import Databases

ROWS_PER_INSERT = 50


def insert(databases: Databases, database: str, table: str, rows: list[Any]) -> None:
    marks = f"({', '.join('?' * len(rows[0]))})"
    for start in range(0, len(rows), ROWS_PER_INSERT):
        batch = rows[start : start + ROWS_PER_INSERT]
        statement = f"INSERT INTO {table} VALUES {', '.join([marks] * len(batch))}"
        databases[database].execute(statement, list(chain.from_iterable(batch)))


def opening_entry(total: int) -> str:
    return f'{{"postings":[{{"book":"receivable","amount":{total}}},{{"book":"revenue","amount":{-total}}}]}}'
