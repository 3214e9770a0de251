"""A real SQLite database, and the virtual time that its statements take."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any

from rca_mcp.lab.application import Files

SECONDS_PER_INSTRUCTION = 1e-5
"""Far slower than SQLite is, so that thousands of rows stand for a production table's millions."""
BUFFERED_INSTRUCTIONS, DISK_SECONDS = 3000, 0.35
"""A longer statement also reads from disk, and one of twice the length waits this long for it."""
PARALLEL_SECONDS = 1.4
"""This much unfinished work holds up no other statement."""
CONTENTION_SECONDS = 6.0
"""Waiting work slows each statement, and from this much on it takes twice as long."""
SECONDS_PER_CONNECTION = 3.0
RESTART_SECONDS, COLD_SECONDS, COLD_FACTOR = 25.0, 240.0, 3.0
"""After a restart, statements are slower until its buffers have filled again."""

_TICK_INSTRUCTIONS = 100
_MAX_TICKS = 30_000


class LabDatabase:
    """The rows, and `backlog`: the seconds of work that were accepted and not done by the time `seen`."""

    def __init__(self, name: str, max_connections: int, slowness: float = 1.0) -> None:
        self.name, self.max_connections, self.slowness = name, max_connections, slowness
        self.migrated: list[str] = []
        self.backlog = self.seen = self.busy_seconds = 0.0
        self.up_from = -COLD_SECONDS
        self._connect(None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"connection": self.connection.serialize(), "_ticks": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect(state["connection"])

    def __del__(self) -> None:
        with suppress(AttributeError):
            self.connection.close()

    def migrate(self, files: Files) -> list[str]:
        """Runs the migrations that haven't run, and returns their paths. None is ever undone.

        An index is the exception: one that this version's migrations leave in place is made again.
        """
        scripts = {path: files[path] for path in sorted(files) if path.startswith(f"migrations/{self.name}/")}
        new = [path for path in scripts if path not in self.migrated]
        for path in new:
            self.connection.executescript(scripts[path])
        self.migrated = [*self.migrated, *new]
        for statement in _indexes(tuple(scripts.values())):
            with suppress(sqlite3.OperationalError):  # It exists, or its column has been renamed.
                self.connection.execute(statement)
        return new

    def restart(self, now: float) -> None:
        """Drops the waiting work, and refuses connections for a while."""
        self.backlog, self.up_from = 0.0, now + RESTART_SECONDS

    def catch_up(self, now: float) -> None:
        """Works off the backlog until `now`."""
        done = min(self.backlog, max(0.0, now - self.seen))
        self.backlog, self.seen = self.backlog - done, max(now, self.seen)
        self.busy_seconds += done

    @property
    def connections(self) -> int:
        """How many are in use."""
        return min(self.max_connections, 1 + int(self.backlog / SECONDS_PER_CONNECTION))

    def run(self, sql: str, parameters: Sequence[Any], at: float) -> tuple[list[dict[str, Any]], int, float]:
        """Runs a statement that arrives at `at`: its rows, how many it changed, and its seconds with the wait.

        Its work is done, and holds up others, even if the caller doesn't wait for the end.
        """
        if at < self.up_from:
            raise sqlite3.OperationalError(f"could not connect to {self.name}: connection refused")
        ahead = max(0.0, self.backlog - (at - self.seen))
        if ahead > self.max_connections * SECONDS_PER_CONNECTION:
            raise sqlite3.OperationalError(f"too many connections to {self.name}")
        self._ticks[0] = 0
        cursor = self.connection.execute(sql, parameters)
        names = [column[0] for column in cursor.description or ()]
        rows = [dict(zip(names, row, strict=False)) for row in cursor.fetchall()]
        wait = max(0.0, ahead - PARALLEL_SECONDS)
        instructions = (self._ticks[0] + 1) * _TICK_INSTRUCTIONS
        from_disk = min(1.0, max(0.0, instructions / BUFFERED_INSTRUCTIONS - 1))
        work = (instructions * SECONDS_PER_INSTRUCTION + from_disk * DISK_SECONDS) * self.slowness
        work *= (1 + min(1.0, wait / CONTENTION_SECONDS)) * (
            COLD_FACTOR if at < self.up_from + COLD_SECONDS else 1
        )
        self.backlog += work
        return rows, cursor.rowcount, wait + work

    def _connect(self, content: bytes | None) -> None:
        self.connection = sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False, cached_statements=256
        )
        if content:
            # A deserialized database copies each page that it reads or writes, so the rows move to a plain one.
            with closing(sqlite3.connect(":memory:")) as saved:
                saved.deserialize(content)
                saved.backup(self.connection)
        ticks = self._ticks = [0]

        def tick() -> bool:
            ticks[0] += 1
            if ticks[0] > _MAX_TICKS:
                ticks[0] = 0
                return True
            return False

        self.connection.set_progress_handler(tick, _TICK_INSTRUCTIONS)

    def unmetered(self) -> sqlite3.Connection:
        """The connection, for putting rows in from outside the application."""
        self._ticks[0] = -(10**9)
        return self.connection


@lru_cache(64)
def _indexes(scripts: tuple[str, ...]) -> list[str]:
    with closing(sqlite3.connect(":memory:")) as empty:
        for script in scripts:
            empty.executescript(script)
        found = empty.execute("SELECT sql FROM sqlite_master WHERE type = 'index' AND sql NOT NULL")
        return [sql for (sql,) in found]
