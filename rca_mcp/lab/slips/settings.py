"""Slips in the settings of `config/`."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rca_mcp.lab.application import Files
from rca_mcp.lab.manifest import DEFAULTS, FLAGS, flat_toml
from rca_mcp.lab.slips.slip import Slip, changed_lines

_TABLE = re.compile(r"\[([\w.-]+)\]")
_ASSIGNMENT = re.compile(r'([\w.-]+ = )("[^"]*"|\[.*\]|[\w.+-]+)(\s*#.*)?\n')
_NEXT_UNIT = {
    "ms": 1000,
    "seconds": 60,
    "minutes": 60,
    "hours": 24,
    "days": 7,
    "bps": 100,
    "minor": 100,
    "cents": 100,
}
"""By a name's last word, how many of its unit make the next larger one."""


class _Setting(NamedTuple):
    name: str
    value: Any
    inherited: Any
    """The value that would apply without this line, if any."""


_SettingRule = Callable[[_Setting], Iterator[Any]]
"""Yields other values for a setting. None drops its line."""


def setting_in_wrong_unit(setting: _Setting) -> Iterator[Any]:
    """A setting is given in the next larger unit, such as seconds for milliseconds."""
    factor = _NEXT_UNIT.get(re.split(r"[._]", setting.name)[-1])
    if factor and type(setting.value) is int and setting.value >= factor:
        yield round(setting.value / factor)


def setting_flipped(setting: _Setting) -> Iterator[Any]:
    """A switch in the settings is the other way."""
    if isinstance(setting.value, bool):
        yield not setting.value


def setting_too_low(setting: _Setting) -> Iterator[Any]:
    """A setting is a tenth of what it was."""
    if type(setting.value) is int:
        yield setting.value // 10 or int(setting.value > 2)
    elif type(setting.value) is float:
        yield round(setting.value / 10, 9)


def setting_too_high(setting: _Setting) -> Iterator[Any]:
    """A setting is ten times what it was."""
    if type(setting.value) in (int, float):
        yield round(setting.value * 10, 9)


def setting_lacks_member(setting: _Setting) -> Iterator[Any]:
    """A list in the settings lacks one of its members."""
    if isinstance(members := setting.value, list) and all(type(one) in (str, int) for one in members):
        yield from (members[:index] + members[index + 1 :] for index in range(len(members)))


def dropped_setting(setting: _Setting) -> Iterator[Any]:
    """A service's own setting is gone, so the default applies."""
    if setting.inherited not in (None, setting.value):
        yield None


RULES: tuple[_SettingRule, ...] = (
    setting_in_wrong_unit,
    setting_flipped,
    setting_too_low,
    setting_too_high,
    setting_lacks_member,
    dropped_setting,
)


def setting_slips(files: Files) -> Iterator[Slip]:
    """What `RULES` find in each setting that is written on one line."""
    defaults = flat_toml(files.get(DEFAULTS, ""))
    for path in sorted(files):
        if path.startswith("config/") and path.endswith(".toml") and path != FLAGS:
            yield from _slips_in(path, files[path], {} if path == DEFAULTS else defaults)


def _slips_in(path: str, text: str, defaults: Mapping[str, Any]) -> Iterator[Slip]:
    lines, prefix = re.findall(r".*\n|.+", text), ""
    for number, line in enumerate(lines):
        if table := _TABLE.match(line):
            prefix = table[1] + "."
        if not (found := _ASSIGNMENT.fullmatch(line)):
            continue
        name = prefix + found[1].removesuffix(" = ")
        inherited = defaults.get(name, defaults.get(re.sub(r"^clients\.[\w-]+", "clients.default", name)))
        setting = _Setting(name, tomllib.loads(f"value = {found[2]}")["value"], inherited)
        seen = [setting.value]
        for rule in RULES:
            for value in (one for one in rule(setting) if one not in seen):
                seen.append(value)
                if value is None:
                    first, last = _lines_of_setting(lines, number)
                    change = changed_lines(text, first + 1, "".join(lines[first:last]), "")
                    explanation = (
                        f"`{name} = {found[2]}` was dropped, so the default of {_toml(inherited)} applies."
                    )
                else:
                    change = changed_lines(
                        text, number + 1, line, f"{found[1]}{_toml(value)}{found[3] or ''}\n"
                    )
                    explanation = f"`{name}` went from {found[2]} to {_toml(value)}."
                yield Slip(rule.__name__, path, name, *change, 0, explanation)


def _lines_of_setting(lines: list[str], number: int) -> tuple[int, int]:
    """The slice of `lines` with a setting, its comment, and its table's heading if the table has nothing else."""
    first, last = number, number + 1
    while first and lines[first - 1].startswith("#"):
        first -= 1
    if first and _TABLE.match(lines[first - 1]) and not "".join(lines[last : last + 1]).strip():
        first -= 1
        while first and lines[first - 1].startswith("#"):
            first -= 1
        if last < len(lines):
            last += 1
        elif first and not lines[first - 1].strip():
            first -= 1
    return first, last


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
