"""What a handler works with."""

import json
from typing import Any

from kit.host import Host
from kit.http import HttpError, Json, Request, UpstreamError
from kit.storage import Cache, Database
from kit.telemetry import Log, Metrics

RETRIED_STATUSES = (502, 503, 504)


class Context:
    """One request, message or job."""

    def __init__(self, host: Host, headers: dict[str, str]) -> None:
        self._host = host
        self.headers = headers
        """They are passed on with every call."""
        self.now = host.now
        self.memory = host.memory
        """Plain data that this instance keeps until it restarts. Modules hold no state."""
        self.db = Database(host)
        self.cache = Cache(host)
        self.log = Log(host)
        self.metrics = Metrics(host)

    def setting(self, name: str) -> Any:
        """From `config/defaults.toml`, the service's own file, and then the instance's environment."""
        return self._host.settings[name]

    def flag(self, name: str) -> bool:
        return self._host.flags[name]

    def new_id(self, prefix: str) -> str:
        return f"{prefix}_{self._host.unique()}"

    async def sleep(self, seconds: float) -> None:
        await self._host.sleep(seconds)

    async def publish(self, topic: str, message: Json) -> None:
        """Each consumer of the topic gets it at least once. After three failures it is a dead letter."""
        await self._host.publish(topic, json.dumps(message))

    async def call(
        self,
        target: str,
        method: str,
        path: str,
        body: Json | None = None,
        query: dict[str, str] | None = None,
    ) -> Json:
        """Calls a service or a provider. Its 4xx raises HttpError, and its 5xx UpstreamError.

        The settings `clients.<target>.timeout_ms` and `.retries` apply, or else those of `clients.default`.
        """
        request = Request(method, path, query or {}, self.headers, body or {})
        seconds = self._client_setting(target, "timeout_ms") / 1000
        retries = self._client_setting(target, "retries")
        attempt = 0
        while True:
            try:
                status, answer = await self._host.send(target, request, seconds)
            except TimeoutError:
                status, answer = 504, {"error": "timeout"}
            if status < 400:
                return answer
            if status < 500:
                raise HttpError(status, answer["error"])
            if status not in RETRIED_STATUSES or attempt >= retries:
                raise UpstreamError(target, status, answer["error"])
            attempt += 1
            self.log.warning("retrying call", target=target, status=status, attempt=attempt)
            await self.sleep(0.05 * attempt)

    def _client_setting(self, target: str, name: str) -> Any:
        settings = self._host.settings
        return settings.get(f"clients.{target}.{name}", settings[f"clients.default.{name}"])
