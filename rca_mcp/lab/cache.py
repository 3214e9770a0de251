"""Keeps drawn incidents on disk, so that each is drawn and proven only once.

A file's name and its encryption both come from the incident's name and seed, so browsing or searching the folder
shows nothing. That doesn't stop a program that can run rca-mcp and try seeds, which needs no cache for that.
"""

import hashlib
import hmac
import logging
import os
import pickle
import sqlite3
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
from filelock import FileLock

from rca_mcp.errors import InputError
from rca_mcp.files.packaged import digest_of_files
from rca_mcp.lab.draw import ProvenIncident
from rca_mcp.lab.runtime.compressing import compress, decompress
from rca_mcp.lab.spec import LabDefinition
from rca_mcp.lab.survey.findings import load_findings

FOLDER_VARIABLE = "RCA_MCP_CACHE"
"""Names the folder. `off` keeps nothing."""
SIZE_VARIABLE = "RCA_MCP_CACHE_GB"
DEFAULT_GIGABYTES = 8
_MARK = b"rca-mcp lab cache 1\n"
_SUFFIX = ".lab"

logger = logging.getLogger(__name__)


def cache_folder() -> Path | None:
    """Where drawn incidents are kept; None if they aren't."""
    if given := os.environ.get(FOLDER_VARIABLE):
        return None if given.lower() == "off" else Path(given).expanduser()
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(base, "rca-mcp", "lab")


def max_cache_bytes() -> int:
    """The size past which the least recently used files go."""
    given = os.environ.get(SIZE_VARIABLE) or str(DEFAULT_GIGABYTES)
    if not (given.isascii() and given.isdecimal() and int(given)):
        raise InputError(f"{SIZE_VARIABLE} must be a whole number of gigabytes, not {given!r}")
    return int(given) << 30


def file_name(definition: LabDefinition, seed: int) -> str:
    """The name under which an instance is kept. It changes with anything that could change the instance."""
    return f"{hashlib.sha256(b'name' + _secret(definition, seed)).hexdigest()[:32]}{_SUFFIX}"


def cached(definition: LabDefinition, seed: int, draw: Callable[[], ProvenIncident]) -> ProvenIncident:
    """The stored incident, or else what `draw` gives. A file that is damaged or can't be written costs only time."""
    folder = cache_folder()
    if folder is None:
        return draw()
    secret, path, most_bytes = (
        _secret(definition, seed),
        folder / file_name(definition, seed),
        max_cache_bytes(),
    )
    if stored := _read(path, secret):
        return stored
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / f"{path.name[:3]}.lock").acquire()
    except OSError as error:
        logger.warning("lab incidents can't be kept in %s: %s", folder, error.strerror)
        return draw()
    with lock:
        if stored := _read(path, secret):  # Another process was drawing it.
            return stored
        proven = draw()
        try:
            _write(path, secret, proven, most_bytes)
        except OSError as error:
            logger.warning("lab incidents can't be kept in %s: %s", folder, error.strerror)
        return proven


def _secret(definition: LabDefinition, seed: int) -> bytes:
    """Changes with anything that could change the incident or the form in which it is stored."""
    survey = load_findings(definition.application).model_dump_json()
    versions = (sys.version_info[:2], sqlite3.sqlite_version, duckdb.__version__, _code_digest())
    return hashlib.sha256(
        repr((definition.name, seed, definition.spec.model_dump(), survey, versions)).encode()
    ).digest()


@cache
def _code_digest() -> str:
    package, parts = Path(__file__).parents[1], ("lab", "domain", "snapshot")
    return digest_of_files(path for part in parts for path in sorted((package / part).rglob("*.py")))


def _ciphered(data: bytes, secret: bytes, tag: bytes) -> bytes:
    """Encrypts or decrypts, with SHAKE-256 as a stream cipher."""
    stream = hashlib.shake_256(secret + tag).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


def _read(path: Path, secret: bytes) -> ProvenIncident | None:
    try:
        content = path.read_bytes().removeprefix(_MARK)
    except OSError:
        return None
    tag, data = content[:32], _ciphered(content[32:], secret, content[:32])
    if not hmac.compare_digest(tag, hmac.digest(secret, data, "sha256")):
        return None
    with suppress(OSError):
        path.touch()
    proven: ProvenIncident = pickle.loads(decompress(data))
    return proven


def _write(path: Path, secret: bytes, proven: ProvenIncident, most_bytes: int) -> None:
    data = compress(pickle.dumps(proven, pickle.HIGHEST_PROTOCOL))
    tag, partial = hmac.digest(secret, data, "sha256"), path.with_suffix(".partial")
    partial.write_bytes(_MARK + tag + _ciphered(data, secret, tag))
    partial.replace(path)
    total = 0
    for status, other in sorted(
        ((one.stat(), one) for one in path.parent.glob(f"*{_SUFFIX}")), key=lambda one: -one[0].st_mtime
    ):
        if (total := total + status.st_size) > most_bytes:
            other.unlink(missing_ok=True)
