"""What the platform gives a service for one request, message or job. `kit.local` has the one for development."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

from kit.http import Json, Request, Response


class Host(Protocol):
    now: datetime
    """When the customer's request, or the job, began. In UTC."""
    settings: Mapping[str, Any]
    flags: Mapping[str, bool]
    memory: dict[str, Any]

    def unique(self) -> str: ...

    def log(self, level: str, message: str, fields: Json, error: BaseException | None) -> None: ...

    def measure(self, kind: str, name: str, value: float, labels: Mapping[str, str]) -> None: ...

    async def query(self, sql: str, parameters: Sequence[Any]) -> tuple[list[Json], int]: ...

    async def cache_get(self, key: str) -> str | None: ...

    async def cache_set(self, key: str, value: str | None, seconds: float) -> None: ...

    async def publish(self, topic: str, message: str) -> None: ...

    async def send(self, target: str, request: Request, seconds: float) -> Response:
        """Raises TimeoutError after `seconds`, and the handler at the other end is cancelled."""

    async def sleep(self, seconds: float) -> None: ...
