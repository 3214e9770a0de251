"""Reading many small files on the other cores. Python parses those, and one process can use only one core for that.

The import goes through the files from the first. Helper processes go through them from the last, and leave each
result in the scratch folder. The import takes a result if there is one, and otherwise reads the file itself. So it
never waits, and a helper that fails changes nothing.
"""

import copyreg
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, NoReturn, Self

from rca_mcp.garbage import rare_collections
from rca_mcp.importers.file_reading import ReadFile, read_file
from rca_mcp.importers.formats.bulk.blocks import MIN_BYTES
from rca_mcp.importers.inputs import Input
from rca_mcp.importers.options import ImportOptions
from rca_mcp.importers.reading import Reading
from rca_mcp.importers.source import Source
from rca_mcp.processes import python_environment, usable_cores
from rca_mcp.snapshot import Snapshot

BYTES_PER_HELPER = 8 * 2**20
"""Less than this is read in the time that a helper takes to start."""
MAX_HELPERS = 7

_PROGRAM = f"import pathlib, sys, {__name__} as own; own.help_with(pathlib.Path(sys.argv[1]))"


class ReadAhead:
    """The helpers of one import. They run until its `with` block ends."""

    def __init__(self, inputs: Sequence[Input], options: ImportOptions, scratch: Path) -> None:
        self._folder = scratch / "read-ahead"
        self._helper_of: dict[int, subprocess.Popen[bytes]] = {}
        """By an input's index."""
        small = [(number, one) for number, one in enumerate(inputs) if one.size < MIN_BYTES]
        wanted = sum(one.size for _, one in small) // BYTES_PER_HELPER
        count = min(wanted, usable_cores() - 1, MAX_HELPERS)
        with suppress(OSError, pickle.PicklingError):
            for helper in range(count):
                share = small[::-1][helper::count]
                self._helper_of |= dict.fromkeys(dict(share), self._start(f"task-{helper}", (share, options)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for helper in set(self._helper_of.values()):
            _stop(helper)

    def take(self, number: int) -> ReadFile | None:
        """What a helper made of the input with this index, if one has read it."""
        if not (number in self._helper_of and (path := self._folder / str(number)).exists()):
            return None
        # The import has reached this helper, so all that it would still read is done.
        _stop(self._helper_of[number])
        read: ReadFile = pickle.loads(path.read_bytes())
        path.unlink()
        return read

    def _start(self, name: str, task: object) -> subprocess.Popen[bytes]:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        (self._folder / name).write_bytes(pickle.dumps(task))
        command = [sys.executable, "-P", "-c", _PROGRAM, str(self._folder / name)]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=python_environment())


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    helper.wait()


@rare_collections()
def help_with(task: Path) -> None:
    """A helper's whole work. It leaves to the import any file that is large, or that gives an error."""
    inputs, options = pickle.loads(task.read_bytes())
    copyreg.pickle(MappingProxyType, _as_dict)
    folder, unused, parent = task.parent, Snapshot.in_memory(), os.getppid()
    unused.close()  # So that a reader that stores something fails.
    for number, one in inputs:
        if os.getppid() != parent:
            return
        with suppress(Exception):
            reading = Reading(Source(one.path, one.name), unused, options, folder, named=one.named)
            (draft := task.with_suffix(".part")).write_bytes(pickle.dumps(read_file(one, reading, _refuse)))
            draft.replace(folder / str(number))


def _as_dict(attributes: Mapping[str, Any]) -> tuple[Any, ...]:
    """A row's default attributes are a read-only mapping, which can't be pickled."""
    return dict, (dict(attributes),)


def _refuse(*_: object) -> NoReturn:
    raise NotImplementedError("only the import itself stores rows")
