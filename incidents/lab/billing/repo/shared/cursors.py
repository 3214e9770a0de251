"""Lists are paged by the id of the last row seen."""

from typing import TypeVar

from kit import Json

T = TypeVar("T")


def split_page(rows: list[Json], limit: int) -> tuple[list[Json], str | None]:
    """`rows` holds one more than the page if there is a next one. Returns the page and its cursor."""
    if len(rows) <= limit:
        return rows, None
    page = rows[:limit]
    return page, page[-1]["id"]


def rows_after(rows: list[Json], cursor: str | None) -> list[Json]:
    if cursor is None:
        return rows
    for position, row in enumerate(rows):
        if row["id"] == cursor:
            return rows[position + 1 :]
    return []


def in_batches(items: list[T], size: int) -> list[list[T]]:
    starts = range(0, len(items), size)
    return [items[start : start + size] for start in starts]
