"""Keeps results apart when an incident's name and seed stayed the same but its data or answer changed."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from rca_mcp.catalogue import load_incident
from rca_mcp.errors import InputError
from rca_mcp.evals.comparability import MOST_NAMED, label_of
from rca_mcp.evals.folder import RunFolder
from rca_mcp.evals.request import RunRequest
from rca_mcp.evals.result import EpisodeResult
from rca_mcp.evals.statistics import grouped
from rca_mcp.text import count, names


def check_unchanged(request: RunRequest, folder: RunFolder) -> None:
    """Raises `InputError` if an incident that has a score in `folder` now opens with another content hash.

    Each of a user's instances is opened. A built-in incident is fixed by its release, so one seed of it is
    enough, and resuming a long run stays quick. Results that have no hash can't be checked.
    """
    hashed = [result for result in folder.results() if result.content_hash]
    for name, results in grouped(hashed, lambda result: result.incident).items():
        by_seed = list(grouped(results, lambda result: result.seed).items())
        for seed, scored in by_seed[:1] if request.is_built_in(name) else by_seed:
            with closing(load_incident(request.reference(name), seed)) as incident:
                now = incident.content_hash
            if stale := [result for result in scored if result.content_hash != now]:
                raise InputError(
                    f"{folder.path} holds scores of {label_of(stale[0])} from before its data or answer changed "
                    f"(content hash {stale[0].content_hash}, now {now}); restore it, or give another -o"
                )


def content_warnings(episodes: Sequence[EpisodeResult]) -> Iterator[str]:
    """Names the incidents of each suite that have several content hashes, or one that some results lack."""
    for suite, results in grouped(episodes, lambda result: result.suite).items():
        changed, unchecked = [], []
        for label, same in grouped(results, label_of).items():
            hashes = {result.content_hash for result in same}
            if len(hashes - {None}) > 1:
                changed.append(label)
            elif len(hashes) > 1:
                unchecked.append(label)
        if changed:
            yield (
                f"{suite}: the data or answer of {count(len(changed), 'incident')} differs between episodes: "
                f"{names(changed, MOST_NAMED)}. Each version counts as an incident of its own, and is "
                "paired only with itself."
            )
        if unchecked:
            yield (
                f"{suite}: some results of {count(len(unchecked), 'incident')} have no content hash, and "
                f"are assumed to be of the same data as the others: {names(unchecked, MOST_NAMED)}."
            )


def with_assumed_hashes(episodes: Sequence[EpisodeResult]) -> list[EpisodeResult]:
    """Gives a result with no content hash that of the other results of its incident and seed, if they agree."""
    known = {
        instance: {result.content_hash for result in same} - {None}
        for instance, same in grouped(episodes, lambda result: (result.suite, label_of(result))).items()
    }

    def completed(result: EpisodeResult) -> EpisodeResult:
        hashes = known[result.suite, label_of(result)]
        if result.content_hash is None and len(hashes) == 1:
            return result.model_copy(update={"content_hash": next(iter(hashes))})
        return result

    return [completed(result) for result in episodes]
