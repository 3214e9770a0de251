"""Slips in SQL: in the statements that code runs, and in the schema."""

import ast
import re
from collections.abc import Iterator
from posixpath import split

from rca_mcp.lab.application import Files
from rca_mcp.lab.slips.code import Code
from rca_mcp.lab.slips.edits import Proposal, Rule, indent_of, quoted, without_argument
from rca_mcp.lab.slips.layout import STRING, on_one_line
from rca_mcp.lab.slips.nodes import callee
from rca_mcp.lab.slips.slip import Slip
from rca_mcp.lab.source import Replacement

_PIECE = re.compile(rf"#.*|({STRING})")
_CONDITION = (
    r"[\w.]+ (?:[<>=!]+|IS(?: NOT)?|LIKE) (?:\?|'[^']*'|[\w.]+)"
    r"|[\w.]+ (?:NOT )?IN \([^(){}]*\)"
    r"|\([^()]* OR [^()]*\)"
    r"|(?:NOT )?[a-z_.]+"
)
_FIRST_CONDITION = re.compile(rf"(?<=WHERE )({_CONDITION})\s+AND ")
_LATER_CONDITION = re.compile(rf"\s+AND ({_CONDITION})(?=\s+(?:AND|ORDER|GROUP|LIMIT|RETURNING)\b|\s*$)")
_BATCH = re.compile(r"IN \((?:\{[^{}]+\}|SELECT value FROM json_each\(\?\))\)")
_INDEX = re.compile(r"CREATE INDEX (?:IF NOT EXISTS )?(\w+)\s+ON (\w+\s*\(.*\))")


class _Statement:
    """The SQL in a string, which may be written as several strings in a row."""

    def __init__(self, code: Code, node: ast.expr) -> None:
        self.code, self.node = code, node
        self._pieces: list[tuple[int, int, int, int]] = []
        """For each string, where it starts, where its content starts and ends, and where it ends."""
        for found in _PIECE.finditer(code.module.text, *code.module.span(node)):
            if found[1]:
                bare = found[1].lstrip("fr")
                quotes = 3 if bare.startswith('"""') else 1
                self._pieces.append(
                    (found.start(), found.end() - len(bare) + quotes, found.end() - quotes, found.end())
                )
        self._offsets = [at for _, start, end, _ in self._pieces for at in range(start, end)]
        self.sql = "".join(code.module.text[at] for at in self._offsets)

    def edit(self, start: int, end: int, new: str) -> Replacement:
        """Puts `new` in place of a part of `sql`. A string that is left empty goes."""
        if not new and self.sql[start] == self.sql[end : end + 1] == " ":
            # The space at the end of a string stays there.
            start, end = (start + 1, end + 1) if self._is_last_of_string(start) else (start, end)
        text, dropped = self.code.module.text, set(self._offsets[start:end])
        strings = []
        for first, inner_first, inner_last, last in self._pieces:
            content = "".join(
                new if at == self._offsets[start] else "" if at in dropped else text[at]
                for at in range(inner_first, inner_last)
            )
            opening = text[first:inner_first] if "{" in content else text[first:inner_first].lstrip("f")
            if content:
                strings.append(opening + content + text[inner_last:last])
        gap = text[self._pieces[0][3] : self._pieces[1][0]] if len(strings) > 1 else ""
        return self.code.module.replacing(self.node, gap.join(strings))

    def _is_last_of_string(self, at: int) -> bool:
        return any(self._offsets[at] == last - 1 for _, _, last, _ in self._pieces)

    def without(self, start: int, end: int) -> list[Replacement] | None:
        """Drops a part of `sql` and the argument for its `?`. None if that argument can't be told."""
        marks, call = self.sql.count("?", start, end), self.code.parents[self.node]
        if not marks:
            return [self.edit(start, end, "")]
        if marks > 1 or not isinstance(call, ast.Call) or call.args[0] is not self.node:
            return None
        plain = [one for one in call.args[1:] if not isinstance(one, ast.Starred)]
        if len(plain) != self.sql.count("?"):
            return None
        argument = plain[self.sql.count("?", 0, start)]
        return [self.edit(start, end, ""), without_argument(self.code, call, argument)]


def dropped_sql_condition(code: Code) -> Iterator[Proposal]:
    """A statement's WHERE has lost one of its conditions."""
    for statement in _statements(code):
        # The first condition of a write says which row is meant, and nobody forgets that.
        first = _FIRST_CONDITION.finditer(statement.sql) if statement.sql.split()[0] == "SELECT" else ()
        for found in (*first, *_LATER_CONDITION.finditer(statement.sql)):
            if edits := statement.without(*found.span()):
                yield Proposal(statement.node, f"The SQL condition `{found[1]}` was dropped.", edits)


def dropped_limit(code: Code) -> Iterator[Proposal]:
    """A query has lost its LIMIT."""
    for statement in _statements(code):
        found = re.search(r"\s+LIMIT (\?|\d+|\{\w+\})(?=\s*$)", statement.sql)
        if found and (edits := statement.without(*found.span())):
            yield Proposal(statement.node, f"The query's `{found[0].strip()}` was dropped.", edits)


def wrong_sql_order(code: Code) -> Iterator[Proposal]:
    """A query's rows come in the opposite order, or in none."""
    for statement in _statements(code):
        if order := re.search(r"\s+ORDER BY [\w., ]+?(?=\s+LIMIT|\s*$)", statement.sql):
            new = order[0].replace(" DESC", "") if " DESC" in order[0] else ""
            change = f"became `{new.strip()}`" if new else "was dropped"
            explanation = f"The query's `{order[0].strip()}` {change}."
            start, end = order.span()
            if new:
                start = statement.sql.index(" DESC", start)
            yield Proposal(
                statement.node, explanation, [statement.edit(start, end, new[start - order.start() :])]
            )


def sql_boundary(code: Code) -> Iterator[Proposal]:
    """A comparison in SQL takes in its limit where it left it out, or the reverse."""
    for statement in _statements(code):
        for found in re.finditer(r"([\w.]+) ([<>]=?) (\S+)", statement.sql):
            other = found[2][0] if len(found[2]) == 2 else found[2] + "="
            explanation = f"The SQL condition `{found[0]}` became `{found[1]} {other} {found[3]}`."
            yield Proposal(statement.node, explanation, [statement.edit(*found.span(2), other)])


def plain_insert(code: Code) -> Iterator[Proposal]:
    """An INSERT no longer allows for a row that is there already."""
    for statement in _statements(code):
        if found := re.search(
            r"(?<=INSERT) OR (IGNORE|REPLACE)|\s+ON CONFLICT[^?]*\S(?=\s*$)", statement.sql
        ):
            explanation = f"{quoted(code, found[0])} was dropped from the INSERT."
            yield Proposal(statement.node, explanation, [statement.edit(*found.span(), "")])


def query_per_item(code: Code) -> Iterator[Proposal]:
    """One query for a whole batch, with `IN (...)`, has become a query for each item."""
    for statement in _statements(code):
        call, batch = code.parents[statement.node], _BATCH.search(statement.sql)
        if not (batch and isinstance(call, ast.Call) and callee(call) == "ctx.db.all"):
            continue
        # These clauses need the whole batch.
        if re.search(r"\b(HAVING|LIMIT)\b", statement.sql):
            continue
        spread = [one for one in call.args if isinstance(one, ast.Starred) or callee(one) == "json.dumps"]
        holder = code.statement(call)
        if len(spread) != 1 or not isinstance(holder, ast.Assign | ast.Return) or not holder.value:
            continue
        items = code.text(spread[0].args[0] if isinstance(spread[0], ast.Call) else spread[0]).removeprefix(
            "*"
        )
        column = statement.sql[: batch.start()].split()[-1].rpartition(".")[2]
        names = (items.removesuffix("s"), column, "key")
        item = next(one for one in names if one.isidentifier() and one not in (*code.variables, "id", "NOT"))
        arguments = [item if one is spread[0] else code.text(one) for one in call.args[1:]]
        query = f"await ctx.db.all({on_one_line(statement.edit(*batch.span(), '= ?').text)}, {', '.join(arguments)})"
        explanation = f"One query for all of `{items}` became a query for each."
        if edits := _as_loop(code, holder, code.parents[call], f"for {item} in {items}:", query):
            yield Proposal(call, explanation, edits)


def dropped_index(files: Files) -> Iterator[Slip]:
    """A new migration drops an index that queries need."""
    migrations = [path for path in sorted(files) if path.startswith("migrations/") and path.endswith(".sql")]
    for folder in dict.fromkeys(split(path)[0] for path in migrations):
        paths = [path for path in migrations if split(path)[0] == folder]
        schema = "\n".join(files[path] for path in paths)
        last = split(paths[-1])[1].partition("_")[0]
        for index in _INDEX.finditer(schema):
            name = index[1]
            if not re.search(rf"DROP INDEX (IF EXISTS )?{name}\b", schema):
                path = f"{folder}/{int(last) + 1:0{len(last)}}_drop_{name}.sql"
                explanation = f"A new migration dropped the index `{name}` on `{index[2]}`."
                yield Slip("dropped_index", path, name, "", f"DROP INDEX {name};\n", 0, explanation)


def _statements(code: Code) -> Iterator[_Statement]:
    for node in (*code.nodes(ast.Constant), *code.nodes(ast.JoinedStr)):
        if re.match(r'f?"+\s*(SELECT|INSERT|UPDATE|DELETE|WITH)\s', code.text(node)):
            yield _Statement(code, node)


def _as_loop(code: Code, holder: ast.stmt, awaited: ast.AST, head: str, query: str) -> list[Replacement]:
    """Replaces an awaited query in a statement by rows that a loop before it has gathered."""
    indent = " " * indent_of(code.module.lines[holder.lineno - 1])
    start = code.module.span(holder)[0]

    def loop(rows: str) -> str:
        return f"{rows} = []\n{indent}{head}\n{indent}    {rows} += {query}"

    match holder:
        case ast.Assign([ast.Name(rows)], value) if value is awaited:
            return [code.module.replacing(holder, loop(rows))]
    if "rows" in code.variables or not isinstance(awaited, ast.Await):
        return []
    return [Replacement(start, start, f"{loop('rows')}\n{indent}"), code.module.replacing(awaited, "rows")]


RULES: tuple[Rule, ...] = (
    dropped_sql_condition,
    dropped_limit,
    wrong_sql_order,
    sql_boundary,
    plain_insert,
    query_per_item,
)
