"""Compares and merges texts by line, choosing among equally short diffs as git's merges do.

Git merges with the histogram algorithm: match the run of lines that holds the rarest common line, repeat on
both sides of it, and then slide each run of changed lines as far down as it goes. Any other choice would
now and then merge cleanly where git reports a conflict.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_MOST_OCCURRENCES = 64


class Hunk(NamedTuple):
    """The old lines from `start` up to `end` became the new ones from `new_start` up to `new_end`. From 0."""

    start: int
    end: int
    new_start: int
    new_end: int


@lru_cache(1024)
def lines_in(text: str) -> tuple[str, ...]:
    """The lines of `text`, each with its line break."""
    *whole, rest = text.split("\n")
    return (*(line + "\n" for line in whole), *([rest] if rest else []))


@lru_cache(4096)
def hunks_between(old: str, new: str) -> tuple[Hunk, ...]:
    """What changed from `old` to `new`, in order."""
    if old == new:
        return ()
    a, b = lines_in(old), lines_in(new)
    # One more than there are lines: it stays False, and ends every scan, also one that reaches index -1.
    removed, added = [True] * len(a) + [False], [True] * len(b) + [False]
    waiting = [Hunk(0, len(a), 0, len(b))]
    while waiting:
        region = waiting.pop()
        if run := _rarest_common_run(a, b, region):
            removed[run.start : run.end] = added[run.new_start : run.new_end] = [False] * (
                run.end - run.start
            )
            waiting.append(Hunk(region.start, run.start, region.new_start, run.new_start))
            waiting.append(Hunk(run.end, region.end, run.new_end, region.new_end))
    _slide_changes(a, removed, added)
    _slide_changes(b, added, removed)
    hunks, i, j = [], 0, 0
    while i < len(a) or j < len(b):
        if removed[i] or added[j]:
            hunks.append(Hunk(i, removed.index(False, i), j, added.index(False, j)))
            i, j = hunks[-1].end, hunks[-1].new_end
        i, j = i + 1, j + 1
    return tuple(hunks)


def merged(base: str, ours: str, theirs: str) -> str | None:
    """`base` with the changes of both sides. None if two changes that differ overlap or touch."""
    if base == ours or ours == theirs:
        return theirs
    if base == theirs:
        return ours
    changes = sorted(
        {
            (hunk.start, hunk.end, "".join(lines_in(side)[hunk.new_start : hunk.new_end]))
            for side in (ours, theirs)
            for hunk in hunks_between(base, side)
        }
    )
    if any(later[0] <= earlier[1] for earlier, later in pairwise(changes)):
        return None
    return with_lines_replaced(base, changes)


def with_lines_replaced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """`text` with each change's text in place of the lines from its start up to its end. They come in order."""
    lines, pieces, done = lines_in(text), list[str](), 0
    for start, end, new in changes:
        pieces += [*lines[done:start], new]
        done = end
    return "".join([*pieces, *lines[done:]])


def line_after(hunks: Sequence[Hunk], line: int) -> int | None:
    """Where an old line is among the new ones, counted from 0. None if it was changed."""
    shift = 0
    for hunk in hunks:
        if line < hunk.start:
            break
        if line < hunk.end:
            return None
        shift = hunk.new_end - hunk.end
    return line + shift


def lines_written(old: str, new: str) -> list[int]:
    """The lines of `new`, from 0, that the change wrote. A pure deletion counts the lines on both sides of it."""
    count, written = len(lines_in(new)), set[int]()
    for _, _, start, end in hunks_between(old, new):
        written.update(range(start, end) or range(max(start - 1, 0), min(start + 1, count)))
    return sorted(written)


def _rarest_common_run(a: Sequence[str], b: Sequence[str], region: Hunk) -> Hunk | None:
    low, high, new_low, new_high = region
    if low == high or new_low == new_high:
        return None
    places: dict[str, list[int]] = {}
    for index in range(low, high):
        places.setdefault(a[index], []).append(index)
    best, best_length, best_count = None, 1, _MOST_OCCURRENCES + 1
    at = new_low
    while at < new_high:
        following, end = at + 1, low
        found = places.get(b[at], ())
        for place in found if len(found) <= best_count else ():
            if place < end:
                continue
            start, end, new_start, new_end = place, place + 1, at, at + 1
            while start > low and new_start > new_low and a[start - 1] == b[new_start - 1]:
                start, new_start = start - 1, new_start - 1
            while end < high and new_end < new_high and a[end] == b[new_end]:
                end, new_end = end + 1, new_end + 1
            count = 1 if len(found) == 1 else min(len(places[line]) for line in a[start:end])
            following = max(following, new_end)
            if end - start > best_length or count < best_count:
                best, best_length, best_count = Hunk(start, end, new_start, new_end), end - start, count
        at = following
    return best


class _ChangedRun:
    """A cursor over the runs of changed lines in one text. There is one, perhaps empty, before each kept line."""

    def __init__(self, changed: list[bool], lines: Sequence[str] = ()) -> None:
        self.changed, self.lines = changed, lines
        self.start, self.end = 0, changed.index(False)

    def gap(self) -> int:
        """How many kept lines follow."""
        return [*self.changed[self.end : -1], True].index(True)

    def forward(self, kept_lines: int = 1) -> None:
        self.start = self.end + kept_lines
        self.end = self.changed.index(False, self.start)

    def back(self) -> None:
        self.start = self.end = self.start - 1
        self._reach_up()

    def slide_up(self) -> bool:
        if not self.start or self.lines[self.start - 1] != self.lines[self.end - 1]:
            return False
        self.start, self.end = self.start - 1, self.end - 1
        self.changed[self.start], self.changed[self.end] = True, False
        self._reach_up()
        return True

    def slide_down(self) -> bool:
        if self.end == len(self.lines) or self.lines[self.start] != self.lines[self.end]:
            return False
        self.changed[self.start], self.changed[self.end] = False, True
        self.start, self.end = self.start + 1, self.changed.index(False, self.end)
        return True

    def _reach_up(self) -> None:
        while self.changed[self.start - 1]:
            self.start -= 1


def _slide_changes(lines: Sequence[str], changed: list[bool], other_changed: list[bool]) -> None:
    """Moves each run of changed lines down, or to the last place where it faces a change in the other text."""
    run, other = _ChangedRun(changed, lines), _ChangedRun(other_changed)
    while True:
        size, faced_a_change = 0, False
        while size != run.end - run.start:
            size = run.end - run.start
            while run.slide_up():
                other.back()
            faced_a_change = other.end > other.start
            while run.slide_down():
                other.forward()
                faced_a_change |= other.end > other.start
        while faced_a_change and other.end == other.start:
            run.slide_up()
            other.back()
        if run.end == len(lines):
            return
        gap = min(run.gap(), other.gap())
        run.forward(gap)
        other.forward(gap)
