"""`rca-mcp freeze`: writes the manifest of a frozen set."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from rca_mcp.cli.options import JsonOption, SeedsOption, SuiteArgument
from rca_mcp.cli.output import print_json, say
from rca_mcp.cli.preparing import DrawJobsOption, DrawRayOption, prepared_with_progress
from rca_mcp.cli.stopping import stopping_cleanly
from rca_mcp.errors import InputError, RcaError

MAX_INSTANCES = 3000


def command(
    suite: SuiteArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A new .yaml file, which names the set.")
    ],
    seeds: SeedsOption = None,
    description: Annotated[str, typer.Option(metavar="TEXT", help="One sentence about the set.")] = "",
    jobs: DrawJobsOption = None,
    ray: DrawRayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a manifest of a suite's instances, so that runs on them can be compared.

    With no --seeds, the seed is 0. Give the manifest's path to eval, prepare, audit, export or list.
    """
    from rca_mcp import catalogue
    from rca_mcp.files.text_files import write_text
    from rca_mcp.frozen_set import FrozenSet
    from rca_mcp.text import count

    if output.suffix not in (".yaml", ".yml") or not os.access(output.parent, os.W_OK):
        raise InputError(f"{output}: give -o a name that ends in .yaml, in a folder that you can write to")
    if output.exists():
        raise InputError(f"{output} exists, and a frozen set never changes; give the new one another name")
    entries, built_in = catalogue.suite(suite), catalogue.entries()
    if len({entry.name for entry in entries}) < len(entries):
        raise InputError(f"two incidents of {suite} have one name; rename or move one")
    instances = catalogue.instances(entries, seeds, (0,))
    if len(instances) > MAX_INSTANCES:
        raise InputError(f"a frozen set holds at most {MAX_INSTANCES:,} instances; give fewer seeds")
    with stopping_cleanly(), closing(prepared_with_progress(instances, jobs, ray)) as work:
        facts = {(one.entry, one.seed): one.facts for one in work if one.facts}
    if failed := len(instances) - len(facts):
        raise RcaError(f"{count(failed, 'instance')} could not be opened, so nothing was written")
    paths = {
        entry.name: Path(
            os.path.relpath(Path(entry.reference).expanduser().resolve(), output.resolve().parent)
        )
        for entry in entries
        if entry not in built_in
    }
    frozen = FrozenSet(
        version=1,
        description=description,
        paths={name: path.as_posix() for name, path in paths.items()},
        instances=tuple(facts[instance] for instance in instances),
    )
    write_text(output, frozen.as_yaml())
    if as_json:
        print_json({"file": output, "instances": len(instances), "digest": frozen.digest})
    else:
        say(f"Wrote {output}: {count(len(instances), 'instance')}, set {frozen.digest}.")
