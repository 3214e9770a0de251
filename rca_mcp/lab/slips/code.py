"""What a rule is given: one definition, with its nodes by type and the repository around it."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from rca_mcp.lab.application import Files
from rca_mcp.lab.slips.nodes import callee, reads_flag, string_of
from rca_mcp.lab.source import Definition, FunctionNode, Located, ParsedModule, parse

N = TypeVar("N", bound=ast.AST)

_CHANGED_FOLDERS = ("services/", "shared/")
_READS = ("ctx.db.one", "ctx.db.all", "ctx.cache.get", "ctx.cache.set")
"""Filling a cache changes no answer, so it counts as part of a read."""
_UNCHANGED_FIELDS = ("annotation", "returns", "decorator_list")


class Codebase:
    """The Python modules that slips may change."""

    def __init__(self, files: Files) -> None:
        paths = (path for path in sorted(files) if path.startswith(_CHANGED_FOLDERS) and path.endswith(".py"))
        self.modules = {path: parse(files[path]) for path in paths}
        self._all = {
            (path, one.name): Code(self, path, one)
            for path, module in self.modules.items()
            for one in module.definitions
        }
        for path, module in self.modules.items():
            for node in module.tree.body:
                if isinstance(node, ast.ImportFrom) and node.module:
                    self._add_imported(path, node.module.replace(".", "/") + ".py", node.names)

    def _add_imported(self, path: str, origin: str, names: Sequence[ast.alias]) -> None:
        for alias in names:
            if code := self._all.get((origin, alias.name)):
                self._all[path, alias.asname or alias.name] = code

    def resolve(self, path: str, name: str) -> "Code | None":
        """The function or constant that a name stands for in a module, whether defined there or imported."""
        return self._all.get((path, name))

    @cached_property
    def definitions(self) -> list["Code"]:
        """Each definition that handlers, consumers or jobs need for more than a log line or a metric."""
        needed = self._reached(lambda code, name: not code.is_telemetry(name))
        return [one for one in dict.fromkeys(self._all.values()) if one in needed]

    @cached_property
    def always_reached(self) -> set["Code"]:
        """The definitions that some handler, consumer or job reaches without taking a branch."""
        return self._reached(lambda code, name: not code.is_in_branch(name))

    def _reached(self, follows: Callable[["Code", ast.Name], bool]) -> set["Code"]:
        waiting = [one for one in self._all.values() if one.is_entry]
        reached = set(waiting)
        while waiting:
            code = waiting.pop()
            for name in (one for one in code.every if isinstance(one, ast.Name)):
                if (used := code.resolve(name)) and used not in reached and follows(code, name):
                    reached.add(used)
                    waiting.append(used)
        return reached

    @cached_property
    def optional_keys(self) -> set[str | None]:
        """The keys that some code reads with `.get`."""
        calls = (call for code in self.definitions for call in code.nodes(ast.Call))
        return {string_of(call.args[0]) for call in calls if call.args and callee(call).endswith(".get")}

    @cached_property
    def optional_fields(self) -> dict[str, list[str]]:
        """For each class, its fields that have a default."""
        classes = (
            node for one in self.modules.values() for node in one.tree.body if isinstance(node, ast.ClassDef)
        )
        return {
            node.name: [
                ast.unparse(one.target) for one in node.body if isinstance(one, ast.AnnAssign) and one.value
            ]
            for node in classes
        }

    def keys_read(self, path: str, mapping: str) -> list[str]:
        """The keys that a module reads from dictionaries that it calls `mapping`."""
        return self._keys_read[path, mapping]

    @cached_property
    def _keys_read(self) -> dict[tuple[str, str], list[str]]:
        keys = defaultdict(list)
        for code in self.definitions:
            for node in code.nodes(ast.Subscript):
                if key := string_of(node.slice):
                    keys[code.path, ast.unparse(node.value)].append(key)
        return keys

    @cached_property
    def tables(self) -> list[list[str]]:
        """The strings that are alternatives to each other: the keys, values or members of each constant."""
        groups: list[Sequence[ast.expr | None]] = []
        for code in self.definitions:
            if isinstance(value := code.value, ast.Dict):
                groups += [value.keys, value.values]
            elif isinstance(value, ast.Tuple | ast.List | ast.Set):
                groups.append(value.elts)
        return [[text for one in group if (text := string_of(one))] for group in groups]


class Code:
    """One function or constant."""

    def __init__(self, codebase: Codebase, path: str, definition: Definition) -> None:
        self.codebase = codebase
        self.path = path
        self.definition = definition
        self.name = definition.name
        self.node = definition.node
        self.module: ParsedModule = codebase.modules[path]
        self.function = self.node if isinstance(self.node, FunctionNode) else None
        self.value = self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None
        """A constant's expression."""
        self.is_entry = definition.kind == "method" or bool(self.function and self.function.decorator_list)
        """It may run though no code names it, as a handler does."""
        self.every: list[ast.AST] = [self.node]
        self.parents: dict[ast.AST, ast.AST] = {}
        for node in self.every:
            for child in ast.iter_child_nodes(node):
                self.every.append(child)
                self.parents[child] = node

    def nodes(self, kind: type[N]) -> list[N]:
        """The nodes of one type that a slip may change, in the order of the text.

        That leaves out annotations, error messages, whatever serves only telemetry, the inside of f-strings,
        and the inside of `while` loops, which a change could keep from ending.
        """
        return self._changeable[kind]  # type: ignore[return-value]

    @cached_property
    def _changeable(self) -> dict[type, list[ast.AST]]:
        found: dict[type, list[ast.AST]] = defaultdict(list)
        for node in self._visit(self.node):
            for kind in type(node).__mro__:
                found[kind].append(node)
        return found

    def _visit(self, node: ast.AST) -> Iterator[ast.AST]:
        if node in self._telemetry:
            return
        yield node
        if not isinstance(node, ast.JoinedStr | ast.While | ast.Raise | ast.Assert | ast.pattern):
            for field, value in ast.iter_fields(node):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST) and field not in _UNCHANGED_FIELDS:
                        yield from self._visit(child)

    @cached_property
    def _telemetry(self) -> set[ast.AST]:
        """Log and metric calls, the blocks that hold nothing else, and the variables that only they read."""
        found: set[ast.AST] = set()
        statements = [node for node in self.every if isinstance(node, ast.stmt)]
        while more := [one for one in statements if one not in found and self._only_reports(one, found)]:
            found.update(inner for one in more for inner in ast.walk(one))
        return found

    def _only_reports(self, node: ast.stmt, known: set[ast.AST]) -> bool:
        match node:
            case ast.Expr(ast.Call(function)):
                return _is_report(node) or bool((called := self.resolve(function)) and called._reports_alone)
            case ast.If() | ast.For():
                return all(one in known for one in node.body + node.orelse)
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), value=value):
                waits = any(isinstance(one, ast.Await) for one in ast.walk(value))
                return bool(self.function) and not waits and all(one in known for one in self.reads(name))
        return False

    @property
    def _reports_alone(self) -> bool:
        """Whether it is a function that logs or counts, and has no result or other effect."""
        calls = [one for one in self.every if isinstance(one, ast.Expr) and not string_of(one.value)]
        acts = any(
            isinstance(one, ast.Return | ast.Raise | ast.Await)
            or (isinstance(one, ast.Subscript) and not isinstance(one.ctx, ast.Load))
            for one in self.every
        )
        return bool(calls) and all(map(_is_report, calls)) and not acts

    def only_reads(self, node: ast.AST, callers: tuple["Code", ...] = ()) -> bool:
        """Whether all that a node awaits, here or in the functions that it calls, leaves nothing changed."""
        for call in (one.value for one in ast.walk(node) if isinstance(one, ast.Await)):
            match call:
                case ast.Call(function) if (called := self.resolve(function)) and called not in callers:
                    is_read = called.only_reads(called.node, (*callers, called))
                case ast.Call(args=[_, method, *_]) if callee(call) == "ctx.call":
                    is_read = string_of(method) == "GET"
                case _:
                    is_read = callee(call) in _READS
            if not is_read:
                return False
        return True

    def is_telemetry(self, node: ast.AST) -> bool:
        """Whether a node serves only a log line or a metric."""
        return node in self._telemetry

    def is_in_branch(self, node: ast.AST) -> bool:
        """Whether a node is in a branch of this definition, or in an exception's handler."""
        for child, parent in pairwise((node, *self.ancestors(node))):
            if (
                isinstance(parent, ast.If | ast.IfExp)
                and child is not parent.test
                and not reads_flag(parent.test)
            ):
                return True
        return any(isinstance(one, ast.ExceptHandler | ast.match_case) for one in self.ancestors(node))

    def is_conditional(self, node: ast.AST) -> bool:
        """Whether only some requests reach a node, by a branch here or in each of the callers."""
        return self not in self.codebase.always_reached or self.is_in_branch(node)

    def resolve(self, node: ast.AST) -> "Code | None":
        """The repository's function or constant that a node names."""
        if isinstance(node, ast.Name) and node.id not in self.variables:
            return self.codebase.resolve(self.path, node.id)
        return None

    @cached_property
    def parameters(self) -> dict[str, ast.arg]:
        """A function's parameters by name."""
        if not self.function:
            return {}
        arguments = self.function.args
        return {one.arg: one for one in arguments.posonlyargs + arguments.args + arguments.kwonlyargs}

    @cached_property
    def variables(self) -> set[str]:
        """The names of a function's parameters and local variables."""
        stored = (one for one in self.every if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store))
        return {*self.parameters, *(one.id for one in stored)} if self.function else set()

    def reads(self, name: str) -> list[ast.Name]:
        """Each place where a name is read."""
        names = (one for one in self.every if isinstance(one, ast.Name) and one.id == name)
        return [one for one in names if isinstance(one.ctx, ast.Load)]

    def origin(self, node: ast.expr) -> ast.expr:
        """For a local variable, the first value that it is given. For any other node, itself."""
        if isinstance(node, ast.Name):
            for one in self.every:
                match one:
                    case ast.Assign([ast.Name(name)], value) if name == node.id:
                        return value
                    case ast.AnnAssign(ast.Name(name), value=ast.expr() as value) if name == node.id:
                        return value
        return node

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """From a node's parent up to the definition."""
        while node in self.parents:
            yield (node := self.parents[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        """The innermost statement that is or holds a node."""
        return next(one for one in (node, *self.ancestors(node)) if isinstance(one, ast.stmt))

    def line_to_run(self, node: ast.AST) -> int:
        """The first line of a node's statement. For a parameter, that of the function's first. 0 in a constant."""
        if not self.function:
            return 0
        if (statement := self.statement(node)) is self.function:
            statement = self.function.body[ast.get_docstring(self.function) is not None]
        # A tracer sees no line for the `if (` of a wrapped condition.
        return statement.test.lineno if isinstance(statement, ast.If) else statement.lineno

    def block(self, node: ast.stmt) -> list[ast.stmt]:
        """The statements of the block that a statement is in."""
        blocks = (getattr(self.parents[node], field, []) for field in ("body", "orelse", "finalbody"))
        return next(block for block in blocks if node in block)

    def is_test(self, node: ast.expr) -> bool:
        """Whether only the truth of an expression matters."""
        match parent := self.parents[node]:
            case ast.If() | ast.IfExp():
                return parent.test is node
            case ast.comprehension():
                return node in parent.ifs
            case ast.BoolOp():
                return self.is_test(parent)
        return isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)

    def text(self, node: Located) -> str:
        """A node as it is written."""
        return self.module.text_of(node)


def _is_report(node: ast.Expr) -> bool:
    return callee(node.value).startswith(("ctx.log.", "ctx.metrics."))
