"""The names of the causes and actions that an agent can give, and matching an agent's wording to one of them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Literal

from pydantic import Field

from rca_mcp.errors import ToolError, nearest
from rca_mcp.files.documents import Document, load_yaml
from rca_mcp.files.packaged import INCIDENTS

MAX_WAIT_MINUTES = 30

_ARGUMENT_WORDS = {
    "commit": "SHA",
    "deploy": "VERSION or SHA",
    "flag": "FLAG",
    "setting": "DOTTED.NAME",
    "job": "JOB",
    "place": "INSTANCE or ZONE",
    "switch": "on or off",
    "text": "VALUE",
    "instances": "INSTANCES",
    "percent": "PERCENT",
    "minutes": f"MINUTES, up to {MAX_WAIT_MINUTES}",
}

# Beside an entry's name, these turn it into its opposite: "no rollback", "scale down", "leak ruled out".
_REVERSALS = re.compile(
    r"no|not|nt|t|dont|never|neither|without|avoid|skip|cancel|abort|stop|undo|ruled|unlikely|except|instead"
    r"|down|back|decrease|reduce|lower|less|fewer|shrink|remove|drop|delete|disable|enable"
)


class Entry(Document):
    """A cause or an action. Aliases are accepted but never shown: some would give an answer away."""

    about: str
    aliases: tuple[str, ...] = ()
    applies_to: tuple[str, ...] = ()
    """The kinds of service that an action can be run on; empty for all."""
    target: Literal["commit", "flag", "deploy", "setting", "job", "place"] | None = None
    """What an action's `target` argument names. A place is an instance or a zone."""
    target_is_optional: bool = False
    service: Literal["required", "optional", "none"] = "required"
    """Whether an action is run on one service."""
    value: Literal["switch", "text", "instances", "percent", "minutes"] | None = None
    """What an action's `value` argument holds. An action that takes minutes only lets them pass."""
    aliases_by_value: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Aliases that also give the value, as "disable flag" does."""

    @property
    def needs_target(self) -> bool:
        """Whether an action that declares its arguments is refused without a target."""
        return self.target is not None and not self.target_is_optional

    @property
    def arguments(self) -> str:
        """An action's arguments for an agent, with the optional ones in brackets: `target=SHA, [service]`."""
        target = f"target={_ARGUMENT_WORDS[self.target]}" if self.target else ""
        parts = (
            "service" if self.service == "required" else "",
            f"[{target}]" if self.target_is_optional else target,
            f"value={_ARGUMENT_WORDS[self.value]}" if self.value else "",
            "[service]" if self.service == "optional" else "",
        )
        return ", ".join(filter(None, parts))

    def implied_value(self, text: str) -> str | None:
        """The value that `text`, which names this action, gives with it."""
        words = f" {' '.join(_words(text))} "
        for value, aliases in self.aliases_by_value.items():
            if any(squash(alias) == squash(text) or f" {alias} " in words for alias in aliases):
                return value
        return None

    @property
    def spellings(self) -> tuple[str, ...]:
        """All of its aliases."""
        return self.aliases + tuple(alias for some in self.aliases_by_value.values() for alias in some)


class Vocabulary(Document):
    """The contents of `incidents/vocabulary.yaml`."""

    version: Literal[1]
    causes: dict[str, Entry]
    actions: dict[str, Entry]
    closed: bool = False
    """The causes are a task's own list. The briefing shows it, and only a whole name from it is accepted."""
    declares_arguments: bool = False
    """Each action takes exactly the arguments that its entry declares, and the briefing lists them."""
    flags_file: str | None = None
    """The path, in the stored code, of a TOML file that has a table for each feature flag."""

    def with_only_causes(self, causes: Mapping[str, str]) -> "Vocabulary":
        """This vocabulary with a task's own list of causes, each with what it means. An empty one changes nothing."""
        entries = {name: Entry(about=about) for name, about in causes.items()}
        return self.model_copy(update={"causes": entries, "closed": True}) if entries else self

    def cause(self, text: str) -> str:
        """The one cause that `text` names, or a `ToolError` that lists the choices."""
        return _listed(text, self.causes) if self.closed else _resolve(text, self.causes, "root_cause")

    def action(self, text: str) -> str:
        """The one action that `text` names, or a `ToolError` that lists the choices."""
        return _resolve(text, self.actions, "action")

    def describe(self) -> str:
        """The generic entries as text for an agent."""
        lines = ["Causes (diagnose root_cause):" + ("" if self.causes else " your own words.")]
        lines += [f"  {name}: {entry.about}" for name, entry in self.causes.items()]
        return "\n".join([*lines, "Actions (remediate action):", *map(self.describe_action, self.actions)])

    def describe_action(self, name: str) -> str:
        """One action as an indented line."""
        entry = self.actions[name]
        if self.declares_arguments:
            return f"  {name}({entry.arguments}): {entry.about}"
        return f"  {name}: {entry.about}" + (f" [target: a {entry.target}]" if entry.target else "")


@cache
def vocabulary() -> Vocabulary:
    """The vocabulary that ships with rca-mcp."""
    return load_yaml(INCIDENTS / "vocabulary.yaml", Vocabulary)


@cache
def lab_vocabulary() -> Vocabulary:
    """The actions of the lab's incidents. It lists no causes, so `root_cause` is free text."""
    return load_yaml(INCIDENTS / "lab" / "vocabulary.yaml", Vocabulary)


def squash(text: str) -> str:
    """`text` without its case, spaces and punctuation, so that all spellings of a name are equal."""
    return "".join(_words(text))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _listed(text: str, entries: Mapping[str, Entry]) -> str:
    if found := next((name for name in entries if squash(name) == squash(text)), None):
        return found
    if squash(text):
        close = "".join(f" Nearest: {', '.join(names)}." for names in [nearest(text, entries)] if names)
        raise ToolError(
            f'root_cause must be a whole name from the list of causes.{close} "?" lists them all.'
        )
    choices = "".join(
        f"\n  {name}" + (f" ({one.about})" if one.about else "") for name, one in entries.items()
    )
    raise ToolError(f"root_cause must be one of:{choices}")


def _resolve(text: str, entries: Mapping[str, Entry], argument: str) -> str:
    """The name of the one entry that `text` is or contains, by name or alias.

    Raises a `ToolError` about `argument` if none fits, if several do, or if a word such as "not" reverses the
    meaning.
    """
    spellings = {squash(word): name for name, entry in entries.items() for word in (name, *entry.spellings)}
    if exact := spellings.get(squash(text)):
        return exact
    words = _words(text)
    found = [
        (start, end, spellings[phrase])
        for start in range(len(words))
        for end in range(start + 1, min(start + 7, len(words)) + 1)
        if (phrase := "".join(words[start:end])) in spellings
    ]
    # A phrase inside a longer one is part of it: "disk full" in "debug logging disk full".
    outermost = [
        name
        for start, end, name in found
        if not any(a <= start and end <= b and b - a > end - start for a, b, _ in found)
    ]
    fitting = list(dict.fromkeys(outermost))
    others = [word for at, word in enumerate(words) if not any(start <= at < end for start, end, _ in found)]
    if len(fitting) == 1 and not any(map(_REVERSALS.fullmatch, others)):
        return fitting[0]
    if len(fitting) > 1:
        raise ToolError(f"{argument} fits several entries: {', '.join(fitting)}. Give exactly one.")
    choices = "; ".join(f"{name} ({entry.about})" for name, entry in entries.items())
    raise ToolError(f"{argument} must be one of: {choices}.")
