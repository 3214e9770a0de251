"""Commit messages. They are made from the honest part of a commit alone, so a slip can't show in one."""

import re
from collections.abc import Sequence

from rca_mcp.lab.customers import Dice
from rca_mcp.lab.history.rewrites.naming import topic_of

_GENERAL_SUBJECTS = (
    "tidy {name}",
    "tidy up {topic}",
    "clean up {name}",
    "simplify {name}",
    "refactor {name}",
    "make {name} easier to read",
    "small cleanups in {module}",
    "readability pass over {module}",
    "address review comments on {module}",
    "follow-ups from the review of {name}",
    "rework {name} a little",
    "polish the {module} code",
)
_REMARKS = (
    "No change in behaviour intended.",
    "Came up in review.",
    "I had to read this twice while on call.",
    "Groundwork for the next change here.",
    "Split out of a larger branch.",
    "The unit tests pass unchanged.",
    "Found while reading the code for something else.",
)
_LONGEST_SUBJECT = 72


def scope_of(path: str) -> str:
    """The word before the colon of a subject: a service's name, or else a folder's."""
    top, _, rest = path.partition("/")
    if top in ("services", "migrations") or (top == "config" and rest not in ("defaults.toml", "flags.toml")):
        return re.split(r"[/.]", rest)[0]
    return top


def rewrite_message(dice: Dice, path: str, name: str, summaries: Sequence[str], ticket: str) -> str:
    """The message of a commit that has only rewrites to tell of. The first are in `name`, in the file `path`."""
    scope, module = scope_of(path), path.rpartition("/")[2].partition(".")[0].removeprefix("test_")
    subject, rest = summaries[0], summaries[1:]
    is_too_long = len(f"{scope}: {subject}") > _LONGEST_SUBJECT
    if path.endswith(".py") and (is_too_long or dice.chance(0.5)):
        topic, module = topic_of(name).replace("_", " "), "handlers" if module == "app" else module
        subject = dice.choice(_GENERAL_SUBJECTS).format(name=name, topic=topic, module=module)
        subject, rest = subject.replace("handlers code", "handlers"), summaries
    paragraphs = [f"{scope}: {subject}" if dice.chance(0.85) else _sentence(subject)]
    if rest and dice.chance(0.4):
        paragraphs.append("\n".join(f"- {one}" for one in rest) if len(rest) > 1 else f"Also {rest[0]}.")
    if dice.chance(0.2):
        paragraphs.append(dice.choice(_REMARKS))
    return with_ticket(dice, "\n\n".join(paragraphs), ticket)


def feature_message(dice: Dice, written: str, summaries: Sequence[str], ticket: str) -> str:
    """A feature's own message, which sometimes mentions a rewrite that came with it."""
    if summaries and dice.chance(0.4):
        aside = dice.choice(("Also {}.", "While here, {}.", "Drive-by: {}.")).format(summaries[0])
        written = f"{written.strip()}\n\n{aside}"
    return with_ticket(dice, written.strip(), ticket)


def with_ticket(dice: Dice, message: str, ticket: str) -> str:
    """`message`, now and then with the ticket in its subject or on its last line."""
    subject, gap, body = message.partition("\n")
    if dice.chance(0.12) and len(subject) + len(ticket) + 3 <= _LONGEST_SUBJECT:
        return f"{subject} ({ticket}){gap}{body}"
    return f"{message}\n\nRefs {ticket}" if dice.chance(0.1) else message


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
