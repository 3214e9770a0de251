"""Changes to settings and migrations that keep behaviour."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rca_mcp.lab.application import Files
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.blocks import blocks_in, words_in
from rca_mcp.lab.history.line_diff import lines_in, with_lines_replaced
from rca_mcp.lab.history.reach import owners_of
from rca_mcp.lab.history.rewrites import Rewritten
from rca_mcp.lab.manifest import flat_toml

_SETTING = re.compile(r"([\w.]+) = (.*)\n")
_TABLE = re.compile(r"CREATE TABLE (\w+) \(\n(.*?)\n\)(.*?);", re.DOTALL)
_COLUMN = re.compile(
    r"^ +(\w+_(?:at|id|on)|status|state|kind|currency|country|tenant) (?!.*(?:KEY|UNIQUE))", re.M
)
# Wherever a column could make the planner choose an index on it, and so change the order of rows.
_PLANNED = re.compile(
    r"""\b(?:WHERE|BY|JOIN|AND|OR|DISTINCT|MIN|MAX|RENAME|DROP)\b[^"]*|SELECT \w+(?:, \w+)? FROM"""
)


class UnusedIndex(NamedTuple):
    """An index that no query would use."""

    path: str
    """The migration that makes its table."""
    table: str
    column: str

    @property
    def name(self) -> str:
        """As the applications name theirs."""
        return f"{self.table}_by_{self.column.removesuffix('_id')}"

    @property
    def statement(self) -> str:
        """The line that creates it."""
        return f"CREATE INDEX {self.name} ON {self.table} ({self.column});\n"


def unused_indexes(files: Files, expected: list[str]) -> list[UnusedIndex]:
    """The indexes that could be added with no effect on the queries of `files`, or on those that are `expected`."""
    migrations = {path: text for path, text in files.items() if path.startswith("migrations/")}
    found = []
    for path, text in migrations.items():
        owners = tuple(f"services/{name}/" for name in owners_of(files, path))
        code = [one for other, one in files.items() if other.startswith((*owners, "shared/"))]
        planned = words_in(" ".join(_PLANNED.findall('"'.join([*code, *expected]))))
        for table, columns, options in _TABLE.findall(text):
            indexes = (
                UnusedIndex(path, table, one) for one in _COLUMN.findall(columns) if one not in planned
            )
            schema = "".join([*migrations.values(), *expected])
            found += [one for one in indexes if not options and one.name not in schema]
    return found


def next_migration(paths: list[str], folder: str, title: str) -> str:
    """The path of a new migration in `folder`, numbered after all of `paths` there."""
    numbers = [path.rpartition("/")[2].partition("_")[0] for path in paths if path.startswith(f"{folder}/")]
    return f"{folder}/{max(map(int, numbers)) + 1:0{len(numbers[0])}}_{title}.sql"


def settings_rewrites(files: Files, path: str, dice: Dice) -> Iterator[Rewritten]:
    """Other texts for a settings file that give the same values, in a random order."""
    text = files[path]
    found = [*_reordered(text), *_grouped_digits(text), *_comments(files, path, dice)]
    return (one for one in dice.shuffled(found) if flat_toml(one.text) == flat_toml(text))


def _reordered(text: str) -> Iterator[Rewritten]:
    tables = [one.rstrip("\n") + "\n" for one in text.split("\n\n")]
    for number in range(len(tables) - 1):
        first, second = tables[number : number + 2]
        if first.startswith("[") and second.startswith("[") and second < first:
            swapped = [*tables[:number], second, first, *tables[number + 2 :]]
            yield Rewritten("\n".join(swapped), "put the sections of the settings in order")
    lines = lines_in(text)
    for number in range(1, len(lines) - 1):
        above, first, second = lines[number - 1 : number + 2]
        if _SETTING.match(first) and _SETTING.match(second) and second < first and not above.startswith("#"):
            yield Rewritten(
                with_lines_replaced(text, [(number, number + 2, second + first)]), "sort the settings"
            )


def _grouped_digits(text: str) -> Iterator[Rewritten]:
    grouped = re.sub(r"(?<= = )\d{4,}$", lambda number: f"{int(number[0]):_}", text, flags=re.MULTILINE)
    if grouped != text:
        yield Rewritten(grouped, "group the digits in the settings")


def _comments(files: Files, path: str, dice: Dice) -> Iterator[Rewritten]:
    text, owners = files[path], owners_of(files, path)
    if not text.startswith("#"):
        headings = (
            (
                "Settings of the {} service. The rest come from defaults.toml.",
                "For {}, on top of defaults.toml.",
            )
            if owners
            else ("Every service starts from these.", "A service's own file overrides these.")
        )
        yield Rewritten(
            f"# {dice.choice(headings).format(*owners)}\n\n{text}", "say what the settings file is for"
        )
    lines, table = lines_in(text), ""
    folders = tuple(f"services/{name}/" for name in owners) or ("services/",)
    for number, line in enumerate(lines):
        table = line.strip("[]\n") + "." if line.startswith("[") else table
        if (found := _SETTING.match(line)) and not lines[number - 1].startswith("#"):
            quoted = f'"{table}{found[1]}"'
            modules = [one for other, one in files.items() if other.startswith(folders) and quoted in one]
            readers = [block.name for one in modules for block in blocks_in(one) if quoted in block.text]
            if len(readers) == 1:
                comment = dice.choice(("# Read by {}.\n", "# See {}().\n", "# Used in {}.\n")).format(
                    *readers
                )
                commented = with_lines_replaced(text, [(number, number, comment)])
                yield Rewritten(commented, f"note where {table}{found[1]} is read")
