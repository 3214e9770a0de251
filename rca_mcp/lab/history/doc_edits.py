"""Small, true changes to a repository's documents."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rca_mcp.lab.application import Files
from rca_mcp.lab.customers import Dice
from rca_mcp.lab.manifest import manifest_of

_README_NOTES = (
    ("Run the unit tests with `pytest tests` before you push.", "say how to run the tests"),
    ("Never edit a migration that has been applied. Add a new one.", "add the rule for migrations"),
    ("A setting in a service's own file overrides the one in `config/defaults.toml`.", "explain overrides"),
    ("`sandbox/` has a stand-in for each provider, for local runs.", "mention the sandboxes"),
    ("A change in `shared/` reaches every service that imports it.", "warn about changes to shared code"),
    ("Runbooks are in `runbooks/`. Mend one as soon as you find it out of date.", "point to the runbooks"),
)
_RUNBOOK_NOTES = (
    ("Note what you did, and when, on the incident's timeline.", "ask for notes on the timeline"),
    ("`deploy/system.toml` says which team owns each service.", "say where to find the owners"),
    ("Tell the owning team before you run a job by hand.", "add a note on jobs run by hand"),
    ("When you hand over, say which of these steps you have tried.", "add a note on handing over"),
)


class DocEdit(NamedTuple):
    """A document's new text, and the subject of its commit."""

    path: str
    text: str
    subject: str


def doc_edits(files: Files, dice: Dice) -> Iterator[DocEdit]:
    """Changes that could be made next, in a random order."""
    sources = (_service_pages, _service_pages, _readme_notes, _runbook_notes)
    for source in dice.shuffled(sources):
        yield from source(files, dice)


def _readme_notes(files: Files, dice: Dice) -> Iterator[DocEdit]:
    text = files.get("README.md", "")
    heading = "" if "\n## Working here\n" in text else "\n## Working here\n\n"
    for note, summary in dice.shuffled(_README_NOTES):
        is_said = note in text or any(term in text for term in re.findall("`.*?`", note))
        if text and not is_said:
            yield DocEdit("README.md", f"{text}{heading}- {note}\n", f"readme: {summary}")


def _runbook_notes(files: Files, dice: Dice) -> Iterator[DocEdit]:
    runbooks = dice.shuffled([path for path in files if path.startswith("runbooks/")])
    for path, (note, summary) in zip(runbooks, dice.shuffled(_RUNBOOK_NOTES), strict=False):
        if not any(note in files[one] for one in runbooks):
            yield DocEdit(path, f"{files[path]}\n{note}\n", f"runbooks: {summary}")


def _service_pages(files: Files, dice: Dice) -> Iterator[DocEdit]:
    """A page for each service, which grows a section at a time."""
    manifest = manifest_of(files)
    for name in dice.shuffled(list(manifest.services)):
        path, spec = f"docs/{name}.md", manifest.services[name]
        code = "".join(text for other, text in files.items() if other.startswith(f"services/{name}/"))
        routes = re.findall(r'@service\.route\("(\w+)", "([^"]+)"', code)
        sections = {
            "Routes": [f"`{method} {template}`" for method, template in routes],
            "Calls": sorted(set(re.findall(r'ctx\.call\(\s*"([\w-]+)"', code))),
            "Topics consumed": [f"`{topic}`" for topic in spec.consumes],
            "Metrics": [
                f"`{one}`" for one in sorted(set(re.findall(r'ctx\.metrics\.\w+\(\s*"(\w+)"', code)))
            ],
        }
        stored = f" Its data is in {spec.database}." if spec.database else ""
        text = files.get(path, f"# {name}\n\nThe {spec.team} team owns it.{stored}\n")
        for title, items in dice.shuffled(list(sections.items())):
            if items and f"## {title}\n" not in text:
                listed = "".join(f"- {item}\n" for item in items)
                subject = (
                    f"list the {title.lower()} of {name}" if path in files else f"start a page for {name}"
                )
                subject = subject.replace("consumed of", "consumed by")
                yield DocEdit(path, f"{text}\n## {title}\n\n{listed}", f"docs: {subject}")
