"""The service's database, and the cache that all services share."""

import json
from typing import Any

from kit.host import Host
from kit.http import Json


class Database:
    """SQLite's dialect, with `?` for parameters."""

    def __init__(self, host: Host) -> None:
        self._host = host

    async def all(self, sql: str, *parameters: Any) -> list[Json]:
        rows, _ = await self._host.query(sql, parameters)
        return rows

    async def one(self, sql: str, *parameters: Any) -> Json | None:
        rows, _ = await self._host.query(sql, parameters)
        return rows[0] if rows else None

    async def execute(self, sql: str, *parameters: Any) -> int:
        """Returns the number of rows changed."""
        _, changed = await self._host.query(sql, parameters)
        return changed

    def transaction(self) -> "Transaction":
        """For `async with`. An exception undoes the block's writes."""
        return Transaction(self._host)


class Transaction:
    def __init__(self, host: Host) -> None:
        self._host = host

    async def __aenter__(self) -> None:
        await self._host.query("BEGIN", ())

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._host.query("ROLLBACK" if kind else "COMMIT", ())


class Cache:
    """Values are stored as JSON."""

    def __init__(self, host: Host) -> None:
        self._host = host

    async def get(self, key: str) -> Any:
        """None on a miss."""
        text = await self._host.cache_get(key)
        return None if text is None else json.loads(text)

    async def set(self, key: str, value: Any, seconds: float) -> None:
        await self._host.cache_set(key, json.dumps(value), seconds)

    async def delete(self, key: str) -> None:
        await self._host.cache_set(key, None, 0)
