"""Choosing the lines of a block that Python must read, so that stack traces are joined as if it read them all.

Those are the irregular lines; the line before each in its stream, whose record it may continue; and the lines after
it, until a regular one starts a record of its own. For example, of `A b c D E` in one stream, where capitals are
regular, Python reads `A b c D`, and SQL's row stands for `E`.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rca_mcp.importers.formats.lines.joining import MAX_OPEN_RECORDS


class Handover:
    """Yields the offsets of Python's lines, in order."""

    def __init__(self, is_regular: NDArray[np.bool_], streams: NDArray[np.int32], has_more: bool) -> None:
        """`streams` has -1 where a line may be of any. `has_more` says that another block follows."""
        self.is_handed = bytearray(len(streams))
        """Which lines have been yielded so far."""
        known = np.flatnonzero(streams >= 0)
        by_stream = known[np.argsort(streams[known], kind="stable")]
        is_pair = streams[by_stream[:-1]] == streams[by_stream[1:]]
        earlier, later = by_stream[:-1][is_pair], by_stream[1:][is_pair]
        before, after = np.full((2, len(streams)), -1)
        before[later], after[earlier] = earlier, later
        # Single items of a memory view are quicker to read than an array's.
        self._is_regular, self._before, self._after = is_regular.data, before.data, after.data

        # A stream's first line may continue a record of the block before, and its last be continued in the next.
        wanted = ~is_regular | (before < 0) | (after < 0)
        unknown_so_far = np.cumsum(streams < 0)
        is_interrupted = unknown_so_far[earlier] != unknown_so_far[later]
        wanted[earlier[is_interrupted | ~is_regular[later]]] = wanted[later[is_interrupted]] = True
        if has_more:
            # Records that are still open when the block ends are stored with the next, after all of SQL's.
            wanted[np.flatnonzero(is_regular)[-MAX_OPEN_RECORDS:].min(initial=len(streams)) :] = True
        self._waiting: list[int] = np.flatnonzero(wanted).tolist()

    def __iter__(self) -> Iterator[int]:
        while self._waiting:
            offset = heapq.heappop(self._waiting)
            if not self.is_handed[offset]:
                self.is_handed[offset] = True
                yield offset

    def follows_a_gap(self, offset: int) -> bool:
        """Whether SQL took the line before this one in its stream. Then this one starts a record."""
        before = self._before[offset]
        return before >= 0 and not self.is_handed[before]

    def report(self, offset: int, started_a_record: bool) -> None:
        """Takes note of what Python made of the line that was just yielded."""
        if not (started_a_record and self._is_regular[offset]) and (after := self._after[offset]) >= 0:
            heapq.heappush(self._waiting, after)
