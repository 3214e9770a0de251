"""What the benchmarks report."""

from collections.abc import Sequence
from dataclasses import dataclass

from rca_mcp.cli.output import print_table


@dataclass(frozen=True)
class Figure:
    """A measurement, and the most that it may be."""

    name: str
    value: float
    most: float
    detail: str

    @property
    def met(self) -> bool:
        return self.value <= self.most


def show(figures: Sequence[Figure], title: str | None = None) -> int:
    """Prints the figures, and gives the exit status: 1 on any miss."""
    rows = [
        (one.name, one.value, float(one.most), "met" if one.met else "MISSED", one.detail) for one in figures
    ]
    print_table(("", "measured", "at most", "", ""), rows, title)
    return 0 if all(figure.met for figure in figures) else 1
