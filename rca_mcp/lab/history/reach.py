"""Which services run a file, or read it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rca_mcp.lab.application import Files
from rca_mcp.lab.manifest import DEFAULTS, FLAGS, MANIFEST, flat_toml, manifest_of

_IMPORT = re.compile(r"^ *(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


def owners_of(files: Files, path: str) -> list[str]:
    """The services that have `path` as their own code, settings or migration."""
    top, _, rest = path.partition("/")
    name = rest.partition("/")[0].removesuffix(".toml")
    services = manifest_of(files).services
    if top == "migrations":
        return [service for service, spec in services.items() if spec.database == name]
    return [name] if top in ("services", "config") and name in services else []


def services_reached(old: Files, new: Files, paths: Iterable[str]) -> tuple[str, ...]:
    """The services whose behaviour can differ between two versions that differ in `paths`, sorted."""
    services = manifest_of(new).services
    reached: set[str] = set()
    for path in paths:
        if path in (DEFAULTS, MANIFEST) or path.startswith("kit/"):
            reached.update(services)
        elif path == FLAGS:
            flags = _changed_flags(old.get(FLAGS, ""), new[FLAGS])
            reached.update(name for name in services if _reads_any(new, name, flags))
        elif path.startswith("shared/"):
            files = new if path in new else old
            reached.update(name for name in services if path in _modules_of(files, name))
        elif not path.endswith(".md"):
            reached.update(owners_of(new, path))
    return tuple(sorted(reached))


def _changed_flags(old: str, new: str) -> set[str]:
    settings = flat_toml(old).items() ^ flat_toml(new).items()
    return {name.removesuffix(".on") for name, _ in settings if name.endswith(".on")}


def _reads_any(files: Files, service: str, flags: set[str]) -> bool:
    return any(f'"{flag}"' in files[path] for path in _modules_of(files, service) for flag in flags)


def _modules_of(files: Files, service: str) -> set[str]:
    """The service's own modules, and all that they import, directly or not."""
    waiting = [path for path in files if path.startswith(f"services/{service}/")]
    found = set(waiting)
    while waiting:
        for path in _imported_paths(files[waiting.pop()]):
            if path in files and path not in found:
                found.add(path)
                waiting.append(path)
    return found


@lru_cache(512)
def _imported_paths(text: str) -> tuple[str, ...]:
    """Every path that the module's imports could stand for."""
    modules = []
    for package, names, module in _IMPORT.findall(text):
        modules += [package or module, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    stems = [module.replace(".", "/") for module in modules]
    return (*(f"{stem}.py" for stem in stems), *(f"{stem.partition('/')[0]}/__init__.py" for stem in stems))
