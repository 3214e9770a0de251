"""Finds the function, constant, setting or file that a diagnosis names, in the stored code."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from rca_mcp.analysis.code.definitions import NamedLines, definitions_in
from rca_mcp.analysis.code.deployed import checkout_at
from rca_mcp.analysis.code.repository import load_repositories
from rca_mcp.domain.locations import PYTHON, TOML, TypedLocation
from rca_mcp.domain.service_paths import names_service
from rca_mcp.errors import ToolError, nearest
from rca_mcp.text import names, one_line
from rca_mcp.tools.view import View

_FORM = 'Give path:function, path:CONSTANT, path:LINE or a setting\'s dotted name, or "none".'
_MOST_LISTED = 30


class CodeLocator:
    """The files of every version up to the clock, since a function may have been renamed or removed since."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._repositories = load_repositories(view.analysis, view.clock)

    def locate(self, typed: TypedLocation, service: str) -> str:
        """`typed` as `domain.locations` writes it, or a `ToolError` with the choices.

        Where several places fit, those in the code that `service` ran come first, and then those in its folder.
        """
        paths = self._paths(typed.path) if typed.path else list(self._texts)
        if typed.path and not any(path.endswith((PYTHON, TOML)) for path in paths):
            return _only(paths, typed.path, service)
        if typed.name and (found := self._named(paths, typed.name, service)):
            return found
        if typed.path and typed.line:
            return self._enclosing(_only(paths, typed.path, service), typed.line, service)
        # A service's file may leave a setting to the defaults.
        if typed.path and typed.name and paths[0].endswith(TOML):
            settings = [path for path in self._texts if path.endswith(TOML)]
            if found := self._named(settings, typed.name, service):
                return found
        raise ToolError(self._unknown(typed, paths, service))

    def latest_text(self, path: str) -> str:
        """The newest version of a file. It is empty if none is stored."""
        return next(reversed(self._texts.get(path, {}).values()), "")

    @cached_property
    def _texts(self) -> Mapping[str, dict[str, str]]:
        """For each path, its texts by blob, oldest first."""
        rows = self._view.snapshot.rows(
            """
            SELECT path, blob, any_value(content)
            FROM code_files JOIN code_blobs USING (blob)
            WHERE code_files.ts <= $clock
            GROUP BY path, blob
            ORDER BY path, max(code_files.ts), blob
            """,
            clock=self._view.clock,
        )
        texts: dict[str, dict[str, str]] = {}
        for path, blob, content in rows:
            texts.setdefault(path, {})[blob] = content
        return texts

    def _running(self, service: str) -> dict[str, str]:
        """The files that `service` ran when the episode began. Stack traces have their line numbers."""
        view, files = self._view, {}
        for repository in self._repositories:
            if checkout := checkout_at(repository, service, view.analysis.opened, view.clock):
                for path, file in repository.files(checkout.sha).items():
                    files[path] = self._texts.get(path, {}).get(file.blob, "")
        return files

    def _paths(self, typed: str) -> list[str]:
        """The paths that `typed` is, ends with (as a frame's does), or is the end of."""
        spellings = (f"/{typed}", f"/{typed}{PYTHON}")
        ending = [path for path in self._texts if spellings[0].endswith(f"/{path}")]
        if found := sorted(ending, key=len)[-1:] or [
            one for one in self._texts if f"/{one}".endswith(spellings)
        ]:
            return found
        close = names(nearest(typed, self._texts))
        hint = f"Nearest: {close}." if close else "read_code lists the files."
        raise ToolError(f"No stored file is called {one_line(typed, 120)!r}. {hint} {_FORM}")

    def _named(self, paths: list[str], name: str, service: str) -> str | None:
        running = self._running(service)
        current = [(path, running[path]) for path in paths if path in running]
        every = [(path, text) for path in paths for text in self._texts[path].values()]
        last = name.rpartition(".")[2]
        for files in (current, every):
            found = [
                (path, one)
                for path, text in files
                if last in text
                for one in definitions_in(path, text)
                if any(f".{spelling}".endswith(f".{name}") for spelling in _spellings(path, one))
            ]
            found = [(path, one) for path, one in found if one.name == name] or found
            settings = {one.name if path.endswith(TOML) else None for path, one in found}
            if len({path for path, _ in found}) > 1 and len(settings) == 1 and None not in settings:
                return found[0][1].name
            if found:
                return _only([f"{path}:{one.name}" for path, one in found], name, service)
        return None

    def _text(self, path: str, service: str) -> str:
        """A file as the service that owns it ran it, or else as `service` did."""
        owner = next((name for name in self._view.analysis.services if names_service(path, name)), service)
        return self._running(owner).get(path) or self.latest_text(path)

    def _enclosing(self, path: str, line: int, service: str) -> str:
        defined = definitions_in(path, self._text(path, service))
        if around := [one for one in defined if line in one.lines]:
            return f"{path}:{around[-1].name}"
        raise ToolError(
            f"Line {line} of {path}, as it ran when you were paged, is in no function, constant or setting. "
            f"Give one by name: {names((one.name for one in defined), _MOST_LISTED) or 'it has none'}."
        )

    def _unknown(self, typed: TypedLocation, paths: list[str], service: str) -> str:
        if typed.path:
            path = _only(paths, typed.path, service)
            defined = [one.name for one in definitions_in(path, self._text(path, service))]
            choices = names(dict.fromkeys([*nearest(typed.name or "", defined), *defined]), _MOST_LISTED)
            problem = f"has no {one_line(typed.name, 80)!r}" if typed.name else "is a whole file"
            return f"{path} {problem}. Give {path}:NAME, with one of: {choices or 'none'}."
        known = {
            one.name: f"{path}:{one.name}"
            for path, text in self._running(service).items()
            for one in definitions_in(path, text)
        }
        close = names(known[name] for name in nearest(typed.name or "", known))
        hint = f" Nearest: {close}." if close else ""
        return f"Nothing in the stored code is called {one_line(typed.name, 80)!r}.{hint} {_FORM}"


def _spellings(path: str, defined: NamedLines) -> Iterator[str]:
    """A definition's full dotted names, each of which starts with its file's."""
    module = path.removesuffix(PYTHON).removesuffix(TOML).removesuffix("/__init__").replace("/", ".")
    yield f"{module}.{defined.name}"
    for inner in defined.inner:
        yield from (f"{module}.{defined.name}.{inner}", f"{module}.{inner}")


def _only(places: list[str], typed: str, service: str) -> str:
    """The one of `places`, or the one in the service's folder. Otherwise it is a `ToolError`."""
    places = list(dict.fromkeys(places))
    for choices in (places, [one for one in places if names_service(one.partition(":")[0], service)]):
        if len(choices) == 1:
            return choices[0]
    raise ToolError(f"location {one_line(typed, 80)!r} fits several places: {names(places, 12)}. Give one.")
