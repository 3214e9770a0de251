"""Keeps Python's garbage collector from going through millions of small records again and again."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RARE = (200_000, 50, 100)

_changing = threading.Lock()
_earlier: list[tuple[int, int, int]] = []


@contextmanager
def rare_collections() -> Iterator[None]:
    """Collects garbage seldom until the last such block, of any thread, has ended. It also serves as a decorator."""
    with _changing:
        _earlier.append(gc.get_threshold())
        gc.set_threshold(*_RARE)
    try:
        yield
    finally:
        with _changing:
            gc.set_threshold(*_earlier.pop())
