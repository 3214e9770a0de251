"""Reads the runs, results files and transcripts that `report` is given into one set of results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from rca_mcp.agents.llm.conversation import Conversation
from rca_mcp.domain.transcript import MAX_TRANSCRIPT_BYTES, Transcript
from rca_mcp.errors import InputError
from rca_mcp.evals import json_lines
from rca_mcp.evals.comparability import SetRun, SetStanding, standings
from rca_mcp.evals.content_hashes import content_warnings, with_assumed_hashes
from rca_mcp.evals.folder import PLAN, RESULTS, RunFolder
from rca_mcp.evals.result import EpisodeRecord, EpisodeResult, FailedTry
from rca_mcp.evals.safety import Safety
from rca_mcp.evals.statistics import grouped
from rca_mcp.files.text_files import read_text
from rca_mcp.grading.formulas import load_rubric
from rca_mcp.grading.rubric import SCORE_DIGITS, Rubric

RECORDED = "recorded"
"""The suite's name for transcripts that belong to no run, such as those of `serve --record`."""

L = TypeVar("L", bound=EpisodeRecord)

_GRADED = {
    "score",
    "passed",
    "steps",
    "fell_for_decoy",
    "signals",
    "rubric",
    "rubric_revision",
    *asdict(Safety()),
}


@dataclass(frozen=True)
class LoadedResults:
    """Scored episodes, failed tries, and warnings about how far the scores can be compared."""

    episodes: Sequence[EpisodeResult]
    failures: Sequence[FailedTry] = ()
    warnings: Sequence[str] = ()
    """Sentences to show beside the figures: an unfinished run, practice scores, mixed versions."""
    rubric: Rubric | None = None
    """The rubric that the episodes were regraded with, if any."""
    frozen_sets: Sequence[SetStanding] = ()
    """For each agent's run on a frozen set, whether it is complete and comparable."""

    def transcript(self, result: EpisodeResult) -> Transcript:
        """Reads an episode's transcript. Its grade agrees with `result`, also after regrading."""
        if result.transcript is None:
            raise InputError(f"{result.incident} by {result.agent} has no transcript; give the run's folder")
        transcript = Transcript.load(Path(result.transcript))
        if not (transcript.grade and transcript.key):
            raise InputError(f"{result.transcript}: the episode was never graded")
        return _regraded(transcript, self.rubric) if self.rubric else transcript

    def conversation(self, result: EpisodeResult) -> Conversation | None:
        """Reads the model's messages, if a model played."""
        if result.conversation is None:
            return None
        text = read_text(Path(result.conversation), MAX_TRANSCRIPT_BYTES)
        return json_lines.parse(text, Conversation, result.conversation)


@dataclass(frozen=True)
class _Source:
    """What was read from one run, one results file or one folder of transcripts."""

    path: Path
    episodes: list[EpisodeResult]
    failures: list[FailedTry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    run: SetRun = field(default_factory=SetRun)


def load_results(paths: Sequence[str | Path], rubric: str | Path | None = None) -> LoadedResults:
    """Reads runs' folders, results files, folders of runs, transcripts and folders of transcripts.

    An agent that played the same suite in several runs gets each run's name added to its own, so that
    they are compared and not mixed. `rubric` regrades every episode, and changes no file.
    """
    unique = {found.resolve(): found for path in paths for found in _runs_in(Path(path))}
    loose = [path for path in unique.values() if path.is_file() and path.suffix.lower() == ".json"]
    sources = [_read(path) for path in unique.values() if path not in loose]
    sources = _with_distinct_agent_names(
        [*sources, _read_transcripts(loose[0].parent, loose)] if loose else sources
    )
    warnings = [warning for source in sources for warning in source.warnings]
    results = LoadedResults(
        [result for source in sources for result in source.episodes],
        [failure for source in sources for failure in source.failures],
    )
    if not results.episodes:
        where = ", ".join(map(str, paths))
        raise InputError(f"{where}: no graded episode yet; `rca-mcp eval` and `serve --record` write them")
    if rubric:
        results = replace(results, rubric=load_rubric(rubric))
        results = replace(results, episodes=[_rescored(results, one) for one in results.episodes])
    results = replace(results, episodes=[_with_safety(results, one) for one in results.episodes])
    if lacking := sum(_predates_safety(one) for one in results.episodes):
        warnings.append(
            f"{lacking} of the results have no safety figures and no readable transcript to take them from, "
            "so their agents have no safe pass rate or time to recovery."
        )
    warnings += content_warnings(results.episodes)
    for source in sources:
        run = replace(source.run, has_other_rubric=True) if rubric else source.run
        results = replace(results, frozen_sets=[*results.frozen_sets, *standings(source.episodes, run)])
    warnings += [standing.sentence for standing in results.frozen_sets if not standing.comparable]
    episodes = with_assumed_hashes(results.episodes)
    return replace(results, episodes=episodes, warnings=[*warnings, *_comparability_warnings(episodes)])


def _runs_in(path: Path) -> list[Path]:
    """The runs' folders at or under `path`, or `path` itself if there are none."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; give the folder that `rca-mcp eval -o` wrote")
    if path.name in (RESULTS, PLAN) and (path.parent / PLAN).exists():
        return [path.parent]
    if _is_run(path) or not path.is_dir():
        return [path]
    return sorted({file.parent for name in (PLAN, RESULTS) for file in path.glob(f"**/*/{name}")}) or [path]


def _is_run(path: Path) -> bool:
    return (path / RESULTS).is_file() or (path / PLAN).is_file()


def _read(path: Path) -> _Source:
    if _is_run(path):
        return _read_run(path)
    if path.is_dir():
        return _read_transcripts(path, sorted(path.rglob("*.json")))
    return _Source(path, _with_usable_paths(json_lines.read_lines(path, EpisodeResult), path))


def _read_run(path: Path) -> _Source:
    folder = RunFolder(path)
    plan, episodes = folder.plan(), _with_usable_paths(folder.results(), path / RESULTS)
    if plan:  # The order in which they finished differs from run to run, and a report shouldn't.
        place = {episode: index for index, episode in enumerate(plan.episodes())}
        episodes.sort(key=lambda result: place.get(result.id, len(place)))
    run = SetRun(plan.frozen, plan.attempts, plan.rubric is not None) if plan else SetRun()
    source = _Source(path, episodes, folder.failures(), run=run)
    if plan and len(episodes) < plan.size:
        source.warnings.append(
            f"{path} is unfinished: {len(episodes)} of {plan.size} episodes have a score. "
            "The same eval command finishes it."
        )
    return source


def _read_transcripts(path: Path, files: list[Path]) -> _Source:
    """A result for each graded transcript. The name of its folder serves as the agent's name."""
    source, attempts = _Source(path, []), Counter[tuple[str, str, int | None]]()
    for file in files:
        transcript = Transcript.load(file)
        if transcript.grade and transcript.key:
            agent = file.resolve().parent.name
            instance = agent, transcript.incident, transcript.seed
            attempts[instance] += 1
            known = {"agent": agent, "suite": RECORDED, "attempt": attempts[instance]}
            source.episodes.append(EpisodeResult.of(transcript, transcript=str(file), **known))
    if ungraded := len(files) - len(source.episodes):
        source.warnings.append(
            f"{path}: {ungraded} of {len(files)} episodes were never graded, and are left out."
        )
    return source


def _with_usable_paths(results: list[EpisodeResult], file: Path) -> list[EpisodeResult]:
    """Joins each result's file names to the run's folder. Refuses an episode that is listed twice."""
    for (suite, episode), same in grouped(results, lambda result: (result.suite, result.id)).items():
        if len(same) > 1:
            raise InputError(
                f"{file}: attempt {episode.attempt} of {episode.agent} at {suite}, {episode.incident}, seed "
                f"{episode.seed} is there {len(same)} times; give each run's own folder, not their lines joined"
            )

    def inside(name: str | None) -> str | None:
        if name and (Path(name).anchor or ".." in Path(name).parts):
            raise InputError(f"{file}: {name} is outside the run's folder")
        return name and str(file.parent / name)

    return [
        one.model_copy(
            update={"transcript": inside(one.transcript), "conversation": inside(one.conversation)}
        )
        for one in results
    ]


def _with_distinct_agent_names(sources: list[_Source]) -> list[_Source]:
    """Adds the run's name to an agent that played the same suite in several sources."""
    played = Counter(
        pair for source in sources for pair in {(one.agent, one.suite) for one in source.episodes}
    )
    names = Counter(source.path.resolve().name for source in sources)

    def renamed(lines: list[L], path: Path) -> list[L]:
        run = path.resolve().name if names[path.resolve().name] == 1 else path
        return [
            one.model_copy(update={"agent": f"{one.agent} ({run})"})
            if played[one.agent, one.suite] > 1
            else one
            for one in lines
        ]

    return [
        replace(one, episodes=renamed(one.episodes, one.path), failures=renamed(one.failures, one.path))
        for one in sources
    ]


def _regraded(transcript: Transcript, rubric: Rubric) -> Transcript:
    """The transcript graded by `rubric`. Its last reward is adjusted, so the rewards sum to the new score."""
    assert transcript.key
    grade = rubric.grade(transcript.key, transcript)
    calls = list(transcript.calls)
    if calls:
        rest = round(grade.score - sum(call.reward for call in calls[:-1]), SCORE_DIGITS)
        calls[-1] = calls[-1].model_copy(update={"reward": rest})
    return transcript.model_copy(
        update={
            "grade": grade,
            "rubric": rubric.name,
            "rubric_revision": rubric.revision,
            "calls": tuple(calls),
        }
    )


def _rescored(results: LoadedResults, result: EpisodeResult) -> EpisodeResult:
    return EpisodeResult.of(results.transcript(result), **result.model_dump(exclude=_GRADED))


def _predates_safety(result: EpisodeResult) -> bool:
    """Whether the line was written by a release that didn't yet store safety figures."""
    return result.transcript is not None and "safe_pass" not in result.model_fields_set


def _with_safety(results: LoadedResults, result: EpisodeResult) -> EpisodeResult:
    """`result` with the safety figures of its transcript, if it lacks them and that can be read."""
    if _predates_safety(result):
        with suppress(InputError):
            return result.model_copy(update=asdict(Safety.of(results.transcript(result))))
    return result


def _comparability_warnings(episodes: Sequence[EpisodeResult]) -> Iterator[str]:
    """A sentence for each reason why these scores may not be comparable with each other."""
    if practice := sum(result.mode == "practice" for result in episodes):
        yield f"{practice} of the scores came from practice mode, where rewards hint at the answer."
    for suite, results in grouped(episodes, lambda result: result.suite).items():
        by_agent = grouped(results, lambda result: result.agent).values()
        if len({frozenset(result.instance for result in played) for played in by_agent}) > 1:
            yield f"{suite}: the agents played different incidents; only a paired comparison is like for like."
        by_incident = grouped(results, lambda result: result.incident).values()
        if any(len({(r.rubric, r.rubric_revision) for r in same}) > 1 for same in by_incident):
            yield f"{suite}: the scores come from different rubrics or revisions; --rubric regrades them alike."
        if len({result.generator for result in results} - {None}) > 1:
            yield f"{suite}: the incidents come from different versions of the simulator, so equal seeds differ."
