"""Settings that nothing reads: the time-out for a peer that a service never calls. Honest commits change these."""

import re
from collections.abc import Iterator, Sequence

from rca_mcp.lab.application import Files
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.reach import owners_of
from rca_mcp.lab.manifest import manifest_of

_TIMEOUT = re.compile(r"\n?^\[clients\.([\w-]+)\]\ntimeout_ms = (\d+)\n(?=\n|\Z)", re.MULTILINE)
_TIMEOUTS_MS = (150, 300, 800, 1500, 4000, 8000)


def with_idle_setting(files: Files, path: str, expected: Sequence[str], dice: Dice) -> str | None:
    """A service's settings file with one more such time-out. `expected` is code that may yet come."""
    peers = [one for one in _never_called(files, path, expected) if f"[clients.{one}]" not in files[path]]
    if not peers:
        return None
    return f"{files[path]}\n[clients.{dice.choice(peers)}]\ntimeout_ms = {dice.choice(_TIMEOUTS_MS)}\n"


def idle_setting_changes(files: Files, path: str, expected: Sequence[str], dice: Dice) -> Iterator[str]:
    """Texts for a settings file in which one such time-out has another value, or is gone."""
    text = files[path]
    for found in _TIMEOUT.finditer(text):
        if found[1] in _never_called(files, path, expected):
            value = dice.choice([one for one in _TIMEOUTS_MS if one != int(found[2])])
            if dice.chance(0.7):
                yield f"{text[: found.start(2)]}{value}{text[found.end(2) :]}"
            else:
                yield text[: found.start()] + text[found.end() :]


def _never_called(files: Files, path: str, expected: Sequence[str]) -> list[str]:
    """The providers whose names stand in no string that the file's service runs or reads, now or later."""
    if not (owners := owners_of(files, path)):
        return []
    folders = (f"services/{owners[0]}/", "shared/", "config/")
    code = "".join((*(text for other, text in files.items() if other.startswith(folders)), *expected))
    return [name for name in manifest_of(files).providers if f'"{name}"' not in code]
