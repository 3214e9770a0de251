import ast

import pytest

from rca_mcp.lab.source import (
    Replacement,
    definition_at,
    definitions,
    parse,
    replace,
    walk,
    with_import,
    without_unused_imports,
)

MODULE = '''"""Prices."""

import json

from shared.money import ROUND, Money, to_minor

SIGNS = {"EUR": "€", "GBP": "£"}
LIMIT: int = 3


@service.route("GET", "/")
async def show(ctx):
    return f"{ROUND}" + json.dumps(to_minor(1))


class Cart:
    size: int

    def total(self) -> Money:
        return 0
'''


def test_definitions_have_their_names_and_lines():
    assert [(one.name, one.kind, one.first_line, one.last_line) for one in definitions(MODULE)] == [
        ("SIGNS", "constant", 7, 7),
        ("LIMIT", "constant", 8, 8),
        ("show", "function", 11, 13),
        ("Cart.total", "method", 19, 20),
    ]
    assert definition_at(MODULE, 11).name == "show"
    assert definition_at(MODULE, 3) is None


def test_positions_count_characters():
    source = parse(MODULE)
    pound = definitions(MODULE)[0].node.value.values[1]
    assert source.text_of(pound) == '"£"'
    assert '"GBP": "p"}' in replace(MODULE, [source.replacing(pound, '"p"')])


def test_walk_stays_out_of_f_strings():
    names = [node.id for node in walk(definitions(MODULE)[2].node) if isinstance(node, ast.Name)]
    assert names == ["json", "to_minor", "service"]


def test_overlapping_replacements_are_refused():
    with pytest.raises(ValueError, match="overlap"):
        replace("abcd", [Replacement(0, 2, ""), Replacement(1, 3, "")])


def test_imports_that_an_edit_left_unused_go_with_their_blank_line():
    tidy = without_unused_imports(MODULE, MODULE.replace(" + json.dumps(to_minor(1))", ""))
    assert tidy.startswith('"""Prices."""\n\nfrom shared.money import ROUND, Money\n\nSIGNS')


def test_an_added_import_is_sorted_in():
    assert "import CENT, ROUND, Money, to_minor\n" in with_import(MODULE, "shared.money", "CENT")
