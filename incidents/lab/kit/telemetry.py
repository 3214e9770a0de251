"""Logs and business metrics. The platform adds spans, request metrics and the access log."""

from typing import Any

from kit.host import Host


class Log:
    def __init__(self, host: Host) -> None:
        self._host = host

    def info(self, message: str, /, **fields: Any) -> None:
        self._host.log("info", message, fields, None)

    def warning(self, message: str, error: BaseException | None = None, /, **fields: Any) -> None:
        self._host.log("warn", message, fields, error)

    def error(self, message: str, error: BaseException | None = None, /, **fields: Any) -> None:
        self._host.log("error", message, fields, error)


class Metrics:
    def __init__(self, host: Host) -> None:
        self._host = host

    def count(self, name: str, amount: float = 1, /, **labels: str) -> None:
        """Adds to a counter, whose name ends in `_total`."""
        self._host.measure("counter", name, amount, labels)

    def observe(self, name: str, value: float, /, **labels: str) -> None:
        """Adds to a summary, which has a sum and a count."""
        self._host.measure("summary", name, value, labels)

    def gauge(self, name: str, value: float, /, **labels: str) -> None:
        self._host.measure("gauge", name, value, labels)
