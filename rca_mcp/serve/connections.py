"""A server's callers, each with the episode that its calls are for."""

from collections import OrderedDict
from dataclasses import dataclass, field

import anyio

MAX_CONNECTIONS = 10_000


@dataclass(eq=False)
class Connection:
    """A caller with an identity of its own, whose calls need no episode id."""

    holds: bool = False
    """Whether its current episode is exempt from expiry."""
    episode_id: str | None = None
    private: bool = True
    """Whether the episode's id was never given out, so that nobody else can want it."""
    changing: anyio.Lock = field(default_factory=lambda: anyio.Lock(fast_acquire=True))


class Connections:
    """Connections that are known only by a key in each request. The least recently seen are forgotten."""

    def __init__(self) -> None:
        self._by_key: OrderedDict[str, Connection] = OrderedDict()

    def __contains__(self, key: str) -> bool:
        return key in self._by_key

    def get(self, key: str) -> Connection:
        """The connection of `key`, new if need be."""
        if key not in self._by_key:
            self._by_key[key] = Connection()
            if len(self._by_key) > MAX_CONNECTIONS:
                self._by_key.popitem(last=False)
        self._by_key.move_to_end(key)
        return self._by_key[key]

    def pop(self, key: str) -> Connection | None:
        """Forgets `key`, and returns its connection if it had one."""
        return self._by_key.pop(key, None)
