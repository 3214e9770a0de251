"""The files that an import's arguments stand for."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from rca_mcp.errors import InputError

STDIN = Path("-")
MAX_FILES = 20_000

_NOT_EXPORTS = ("node_modules", "__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Input:
    path: Path
    name: str
    """As the summary shows it."""
    named: bool
    """Whether the user gave this very file, and not its folder."""

    @property
    def size(self) -> int:
        return self.path.stat().st_size


def find_inputs(paths: Sequence[Path], scratch: Path) -> list[Input]:
    """Each file once, folders in name order. A pipe is saved in `scratch`, since files are read twice."""
    found: dict[Path, Input] = {}
    for number, path in enumerate(paths):
        for one in _inputs_at(path, scratch / f"pipe-{number}"):
            found.setdefault(one.path.resolve(), one)
            if len(found) > MAX_FILES:
                raise InputError(
                    f"{path}: past the limit of {MAX_FILES:,} files; name the folders that hold exports"
                )
    return list(found.values())


def _inputs_at(path: Path, spool: Path) -> Iterator[Input]:
    if path.is_dir():
        yield from _files_in(path)
    elif path.is_file() and path != STDIN and not str(path).startswith("/dev/"):
        yield Input(path, str(path), named=True)
    elif path == STDIN or path.is_fifo() or path.is_file():
        if path == STDIN and sys.stdin.isatty():
            raise InputError("-: nothing is piped in; pipe an export to rca-mcp, or name a file")
        with (
            spool.open("wb") as saved,
            nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as pipe,
        ):
            shutil.copyfileobj(pipe, saved)
        yield Input(spool, "stdin", named=True)
    else:
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file or folder'}")


def _files_in(folder: Path) -> Iterator[Input]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: can't be read: {error.strerror}") from error

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(filter(_may_be_export, folders))
        for path in (Path(parent, name) for name in sorted(filter(_may_be_export, files))):
            if path.is_file():
                yield Input(path, str(path), named=False)


def _may_be_export(name: str) -> bool:
    """An answer key's notes must never become telemetry."""
    return not (
        name.startswith((".", "~$")) or name.endswith(("key.yaml", "key.yml")) or name in _NOT_EXPORTS
    )
