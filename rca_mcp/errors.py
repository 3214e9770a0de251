"""The exception tree. Every message is one line that names the cause and a way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class RcaError(Exception):
    """Something rca-mcp could not do. The command line exits with status 1."""


class InputError(RcaError):
    """A bad name, file or option from the operator. The command line exits with status 2."""


class ToolError(RcaError):
    """A tool call that was refused. The agent reads the message, and loses no step."""


def nearest(word: str, choices: Iterable[str], most: int = 5) -> list[str]:
    """The choices that `word` most likely meant, best first, ignoring letter case."""
    by_folded = {choice.casefold(): choice for choice in choices}
    folded = word.casefold()[:200]
    containing = [name for name in by_folded if folded and (folded in name or name in folded)]
    similar = get_close_matches(folded, by_folded, n=most, cutoff=0.5)
    return [by_folded[name] for name in dict.fromkeys([*containing, *similar])][:most]
