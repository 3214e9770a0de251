"""Loads one version of a repository from memory, apart from every other version and from `sys.modules`.

A module is run once for each text of itself and of what it imports, so versions share most of their modules.
That is sound because the applications keep no state in modules.
"""

import ast
import builtins
import threading
from collections import OrderedDict
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, CoroutineType, ModuleType
from typing import Any

from rca_mcp.lab.application import Files
from rca_mcp.lab.runtime import quick_json

ROOT = "/srv/app/"
"""Where stack traces say that the repository is."""
MAX_TURNS = 100_000
_MAX_MODULES = 3000

RUNNING = threading.RLock()
"""Held while an application's code runs, since all of it counts its loops in one place."""


class Runaway(BaseException):
    """A loop went on for `MAX_TURNS` turns without waiting for anything."""


class _Counters:
    turns = 0
    never_awaited: list[str] = []  # noqa: RUF012


def take_turns() -> int:
    """How many turns loops have made since the last call."""
    turns, _Counters.turns = _Counters.turns, 0
    return turns


def take_never_awaited() -> list[str]:
    """The coroutines that were called and dropped since the last call. Python warns of these."""
    names, _Counters.never_awaited = _Counters.never_awaited, []
    return names


def _turn() -> bool:
    _Counters.turns += 1
    if _Counters.turns > MAX_TURNS:
        _Counters.turns = 0
        raise Runaway
    return True


def _discard(value: object) -> None:
    if type(value) is CoroutineType:
        _Counters.never_awaited.append(value.__qualname__)
        value.close()


def _call(name: str, at: ast.AST, *arguments: ast.expr) -> ast.Call:
    function = ast.copy_location(ast.Name(name, ast.Load()), at)
    return ast.copy_location(ast.Call(function, list(arguments), []), at)


@lru_cache(_MAX_MODULES)
def _compiled(path: str, text: str) -> tuple[CodeType, tuple[str, ...]]:
    """The code of a file, with its loops counted, and the modules that it may import."""
    tree, imports = ast.parse(text, path), []
    is_counted = not path.startswith("kit/")
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.ImportFrom):
            imports += [node.module or "", *(f"{node.module}.{one.name}" for one in node.names)]
        elif not is_counted:
            continue
        elif isinstance(node, ast.For | ast.While):
            node.body.insert(0, ast.copy_location(ast.Expr(_call("_turn_", node)), node))
        elif isinstance(node, ast.comprehension):
            node.ifs.insert(0, _call("_turn_", node.target))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            node.value = _call("_discard_", node, node.value)
    return compile(tree, ROOT + path, "exec", dont_inherit=True, optimize=0), tuple(imports)


_modules: OrderedDict[tuple[object, ...], ModuleType] = OrderedDict()


class Build:
    """One version of a repository, whose modules are loaded when they are first asked for."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._loaded: dict[str, ModuleType] = {}

    def module(self, name: str) -> ModuleType:
        """The module of that dotted name. Whatever its code raises is raised here."""
        if name not in self._loaded:
            with RUNNING:
                self._loaded[name] = self._load(name)
        return self._loaded[name]

    def failing_tests(self) -> Iterator[str]:
        """Runs the unit tests, and yields each that fails, and each module that can't be imported."""
        for path in self.files:
            if not (path.startswith("tests/test_") or path.endswith("/app.py")):
                continue
            where = path
            try:
                with RUNNING:
                    for name, test in vars(self.module(path[:-3].replace("/", "."))).items():
                        if name.startswith("test_"):
                            where = f"{path}::{name}"
                            take_turns()
                            test()
            except (Exception, Runaway):
                yield where

    def describe(self, error: BaseException) -> str:
        """The stack trace as Python prints it, with the repository's frames only."""
        lines, entry = ["Traceback (most recent call last):"], error.__traceback__
        while entry:
            code, number = entry.tb_frame.f_code, entry.tb_lineno
            text = self.files.get(code.co_filename.removeprefix(ROOT))
            if text:
                # Since Python 3.12, most comprehensions have no frame of their own.
                if code.co_name in ("<listcomp>", "<dictcomp>", "<setcomp>") and len(lines) > 1:
                    name = lines[-2].rpartition(" in ")[2]
                    del lines[-2:]
                else:
                    name = code.co_name
                lines.append(f'  File "{code.co_filename}", line {number}, in {name}')
                lines.append(f"    {text.splitlines()[number - 1].strip()}")
            entry = entry.tb_next
        return "\n".join([*lines, f"{type_name(error)}: {error}"])

    def _path(self, name: str) -> str | None:
        stem = name.replace(".", "/")
        return next((path for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self.files), None)

    def _load(self, name: str) -> ModuleType:
        path = self._path(name)
        if path is None:
            raise ModuleNotFoundError(f"No module named {name!r}")
        code, imports = _compiled(path, self.files[path])
        imported = {one: self.module(one) for one in imports if self._path(one)}
        key = (path, self.files[path], *imported.values())
        if key in _modules:
            _modules.move_to_end(key)
            return _modules[key]

        def import_(wanted: str, globals_: Any, locals_: Any, names: Any = (), level: int = 0) -> Any:
            if wanted == "json":
                return quick_json.MODULE
            if wanted not in imported:
                return builtins.__import__(wanted, globals_, locals_, names, level)
            view = ModuleType(wanted)
            vars(view).update(vars(imported[wanted]))
            vars(view).update(
                {one: imported[full] for one in names if (full := f"{wanted}.{one}") in imported}
            )
            return view

        module = ModuleType(name)
        own = {"__import__": import_, "_turn_": _turn, "_discard_": _discard}
        vars(module)["__builtins__"] = vars(builtins) | own
        exec(code, vars(module))
        _modules[key] = module
        if len(_modules) > _MAX_MODULES:
            _modules.popitem(last=False)
        return module


def type_name(error: BaseException) -> str:
    """An exception's type, as a stack trace ends with it."""
    kind = type(error)
    return kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
