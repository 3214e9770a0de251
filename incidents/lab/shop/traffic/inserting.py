"""Puts rows into a database."""

import sqlite3
from collections.abc import Sequence
from typing import Any


def insert_rows(database: sqlite3.Connection, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """One statement for all rows, since each statement is a transaction of its own."""
    marks = ", ".join([f"({', '.join('?' * len(rows[0]))})"] * len(rows))
    database.execute(f"INSERT INTO {table} VALUES {marks}", [value for row in rows for value in row])
