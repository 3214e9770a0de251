"""`rca-mcp prepare`: draws lab incidents ahead of time."""

from contextlib import closing
from typing import TYPE_CHECKING

from rca_mcp.cli.options import JsonOption, SeedsOption, SuiteArgument
from rca_mcp.cli.output import note, print_json, say
from rca_mcp.cli.preparing import DrawJobsOption, DrawRayOption, prepared_with_progress
from rca_mcp.cli.stopping import stopping_cleanly
from rca_mcp.errors import InputError, RcaError

if TYPE_CHECKING:
    from rca_mcp.evals.preparing import PreparedInstance
    from rca_mcp.frozen_set import FrozenSet

_MOST_NAMED = 5


def command(
    suite: SuiteArgument,
    seeds: SeedsOption = None,
    jobs: DrawJobsOption = None,
    ray: DrawRayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw lab incidents into the cache, so that their episodes open at once.

    With no --seeds, the seed is 0, and a frozen set is drawn whole and checked against its manifest. What the
    cache has is not drawn again, so the same command resumes.
    """
    from rca_mcp import catalogue
    from rca_mcp.lab import cache
    from rca_mcp.text import count, names

    entries = [entry for entry in catalogue.suite(suite) if entry.in_lab or entry.frozen_seeds]
    if not entries:
        raise InputError(f"{suite} has no lab incident, and no other kind needs preparing")
    folder = cache.cache_folder()
    if folder is None and any(entry.in_lab for entry in entries):
        raise InputError(f"{cache.FOLDER_VARIABLE} is off, so nothing would be kept; set it to a folder")
    instances, frozen = catalogue.instances(entries, seeds, (0,)), catalogue.frozen_set(suite)
    done: list[PreparedInstance] = []
    size, most_bytes = 0, cache.max_cache_bytes()
    with stopping_cleanly(), closing(prepared_with_progress(instances, jobs, ray)) as work:
        for one in work:
            if (size := size + _stored_bytes(one)) > most_bytes:
                raise RcaError(
                    f"the cache is full after {len(done)} of these {len(instances)} instances, and more would "
                    f"push those out; give fewer seeds, or raise {cache.SIZE_VARIABLE}"
                )
            done.append(one)
    drawn, failed = sum(one.was_drawn for one in done), sum(one.facts is None for one in done)
    changed = _changed(done, frozen) if frozen else []
    if as_json:
        counts = {"instances": len(done), "drawn": drawn, "failed": failed, "changed": changed}
        print_json({"cache": folder, "bytes": size, **counts})
    else:
        kept = f" They take {size / 2**20:,.0f} MB in {folder}." if size else ""
        say(f"{len(done) - failed} of {count(len(done), 'instance')} ready, {drawn} of them drawn now.{kept}")
    if failed:
        raise RcaError(f"{count(failed, 'instance')} could not be prepared; the causes are above")
    if changed:
        raise RcaError(
            f"a run here would not be comparable: the content hash, rubric or step limit of "
            f"{names(changed, _MOST_NAMED)} is not the manifest's"
        )
    if frozen:
        note(f"Each is as the manifest has it (set {frozen.digest}).")


def _stored_bytes(one: "PreparedInstance") -> int:
    try:
        return one.file.stat().st_size if one.file else 0
    except OSError as error:
        raise RcaError(
            f"the cache did not keep {one.entry.name}: {error.filename}: {error.strerror}"
        ) from error


def _changed(done: "list[PreparedInstance]", frozen: "FrozenSet") -> list[str]:
    from rca_mcp.evals.comparability import label_of

    listed = set(frozen.instances)
    return sorted(label_of(one.facts) for one in done if one.facts and one.facts not in listed)
