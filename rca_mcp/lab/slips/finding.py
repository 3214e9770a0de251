"""Runs every rule over a repository."""

import inspect
from collections.abc import Iterator

from rca_mcp.lab.application import Files
from rca_mcp.lab.slips import arithmetic, calls, flow, lookups, settings, sql, variables
from rca_mcp.lab.slips.code import Code, Codebase
from rca_mcp.lab.slips.slip import Slip, changed_lines
from rca_mcp.lab.slips.tidying import Tidier

_CODE_RULES = (*flow.RULES, *arithmetic.RULES, *lookups.RULES, *calls.RULES, *variables.RULES, *sql.RULES)

KINDS: dict[str, str] = {
    rule.__name__: (inspect.getdoc(rule) or "").partition("\n")[0]
    for rule in (*_CODE_RULES, sql.dropped_index, *settings.RULES)
}
"""Each kind of slip, with one line about it."""


def find_slips(files: Files) -> list[Slip]:
    """Every slip that the rules find in a pristine repository, always in the same order. No two are alike."""
    in_code = [slip for code in Codebase(files).definitions for slip in _slips_in(code)]
    return [*in_code, *settings.setting_slips(files), *sql.dropped_index(files)]


def _slips_in(code: Code) -> Iterator[Slip]:
    tidier, seen = Tidier(code), set()
    for rule in _CODE_RULES:
        for proposal in rule(code):
            new = tidier.changed(proposal.replacements)
            if new is None or new in seen:
                continue
            seen.add(new)
            before, after = changed_lines(code.module.text, code.definition.first_line, tidier.old, new)
            line = code.line_to_run(proposal.at)
            yield Slip(
                rule.__name__,
                code.path,
                code.name,
                before,
                after,
                line,
                proposal.explanation,
                proposal.imports,
            )
