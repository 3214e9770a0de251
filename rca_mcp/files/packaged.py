"""Where the YAML that ships with rca-mcp lives: inside the wheel, or beside the package in a checkout."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

INCIDENTS = _ROOT / "incidents"
GRADERS = _ROOT / "graders"
SCRIPTS = _ROOT / "clients" / "scripts"


def digest_of_files(files: Iterable[Path]) -> str:
    """A digest of the files' contents, in this order. A cache uses it to notice that our code has changed."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()
