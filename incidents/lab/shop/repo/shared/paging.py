"""Pages count from 1."""

from typing import TypeVar

T = TypeVar("T")


def clamp(value: int, lowest: int, highest: int) -> int:
    return max(lowest, min(value, highest))


def page_offset(page: int, size: int) -> int:
    return (max(page, 1) - 1) * size


def page_of(items: list[T], page: int, size: int) -> list[T]:
    start = page_offset(page, size)
    return items[start : start + size]


def next_page(page: int, size: int, count: int) -> int | None:
    if page * size >= count:
        return None
    return page + 1


def batches(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def placeholders(count: int) -> str:
    """For `IN (...)`."""
    return ", ".join("?" * count)
