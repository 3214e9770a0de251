"""Merging templates that differ only in a word with many values, such as a user's name or a URL's path.

No rule can tell such a word from one line, so this runs once, when all the lines are in.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

import numpy as np
from duckdb import DuckDBPyConnection

from rca_mcp.snapshot.patterns import PATTERN_ID, WILDCARD

MIN_VALUES = 20
"""Fewer values than this are likelier a list of outcomes or routes, each worth its own pattern."""
MIN_CONSTANT_SHARE = 0.4

_Words = tuple[str, ...]
_OPENERS = "=:/([\"'"
_CLOSERS = ",;:.)]\"'"


def fold_patterns(connection: DuckDBPyConnection) -> None:
    """Rewrites `patterns` and `logs.pattern_id`. Templates that differ in a service's name stay apart."""
    templates = connection.execute("SELECT template FROM patterns WHERE reported_count IS NULL").fetchall()
    services = connection.execute("SELECT name FROM services").fetchall()
    folded = fold_templates((template for (template,) in templates), {name for (name,) in services})
    if not folded:
        return
    columns = {
        "old": np.array(list(folded), dtype=object),
        "new": np.array(list(folded.values()), dtype=object),
    }
    connection.register("folded", columns)
    connection.execute(
        f"""
        CREATE TEMP TABLE moves AS
        SELECT old_id, template, {PATTERN_ID} AS pattern_id
        FROM (SELECT pattern_id AS old_id, new AS template FROM folded JOIN patterns ON old = template
              WHERE reported_count IS NULL);

        UPDATE logs SET pattern_id = moves.pattern_id FROM moves WHERE logs.pattern_id = old_id;
        DELETE FROM patterns WHERE pattern_id IN (SELECT old_id FROM moves);
        INSERT INTO patterns (pattern_id, template)
        SELECT DISTINCT pattern_id, template FROM moves ANTI JOIN patterns USING (pattern_id) ORDER BY 1;
        DROP TABLE moves;
        """
    )
    connection.unregister("folded")


def fold_templates(templates: Iterable[str], services: Collection[str]) -> dict[str, str]:
    """The merged template of each one that has a family."""
    by_length: dict[int, list[_Words]] = defaultdict(list)
    for template in templates:
        words = tuple(template.split(" "))
        by_length[len(words)].append(words)
    folded = {}
    for group in by_length.values():
        for family in _families(group, services):
            merged = " ".join(_merge(set(values)) for values in zip(*family, strict=True))
            folded.update({" ".join(words): merged for words in family})
    return folded


def _families(group: list[_Words], services: Collection[str]) -> Iterator[list[_Words]]:
    """Splits `group` at its least varied word until only words with many values differ."""
    waiting = [group]
    while waiting:
        members = waiting.pop()
        if len(members) < MIN_VALUES:
            continue
        columns = [set(values) for values in zip(*members, strict=True)]
        varying = [position for position, values in enumerate(columns) if len(values) > 1]
        telling = [position for position in varying if _tells(columns[position], services)]
        if not telling and len(columns) - len(varying) >= MIN_CONSTANT_SHARE * len(columns):
            yield members
            continue
        position = min(telling or varying, key=lambda position: len(columns[position]))
        parts: dict[str, list[_Words]] = defaultdict(list)
        for words in members:
            parts[words[position]].append(words)
        waiting += parts.values()


def _tells(values: set[str], services: Collection[str]) -> bool:
    """Whether a word's values say what happened, or to whom."""
    if len(values) < MIN_VALUES:
        return True
    bare = [value.rpartition("=")[2].strip(_OPENERS + _CLOSERS) for value in values]
    return 2 * sum(
        word in services or word.isdigit() or word.endswith(("Exception", "Error")) for word in bare
    ) > len(bare)


def _merge(values: set[str]) -> str:
    """A wildcard, with the key or the brackets that all of `values` have around it."""
    if len(values) == 1:
        return next(iter(values))
    start = _shared_start(values)
    start = start[: max(start.rfind(opener) for opener in _OPENERS) + 1]
    end = _shared_start({value[len(start) :][::-1] for value in values})[::-1]
    return start + WILDCARD + end[len(end.rstrip(_CLOSERS)) :]


def _shared_start(texts: set[str]) -> str:
    pairs = zip(min(texts), max(texts), strict=False)
    return "".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
