"""The odds that one commit caused a fault, as a product of factors that each become a line of evidence."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rca_mcp.agents.analyst.findings import Evidence
from rca_mcp.agents.analyst.signatures import Signature
from rca_mcp.domain.service_paths import names_service, same_file
from rca_mcp.results.history import CommitItem, DeployItem
from rca_mcp.results.logs import FrameItem
from rca_mcp.text import one_line

_INERT_PATH = re.compile(
    r"(^|[/._-])(docs?|tests?|spec|loadtests?|staging|dev|development|local|examples?|dashboards?|\.github)([/._-]|$)"
    r"|Test\.\w+$|\.(md|rst|css|scss|svg|png)$"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]+")
_COMMON_WORDS = re.compile(
    "call|client|code|error|exception|failed|from|http|java|line|message|request|response|server|service|status"
    "|that|this|with"
)
"""Words that code and errors share by chance."""
_COMMENT = re.compile(r"[+-]\s*(#|//|/?\*|--|$)")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_LEAST_WORD_CHARS = 4

_NEIGHBOUR_ODDS = 0.3
_UNRECORDED_ODDS = 0.3
_LATE_ODDS = 0.1
_INERT_ODDS = 0.05
_OTHERS_CODE_ODDS = 0.05
_NEVER_RAN_ODDS = 0.01
_IN_BASELINE_ODDS = 0.2
_PROMPT_ODDS = 3.0
_SIGNATURE_ODDS = 8.0
_FRAME_FILE_ODDS, _FRAME_CODE_ODDS = 3.0, 6.0
_RECOVERY_ODDS = 10.0
_RARE_WORD_ODDS = 2.5
_MOST_WORD_ODDS = 40.0
_CORROBORATING_WORD_ODDS = 10.0
"""Words are shared by chance too, so it takes several rare ones to count as evidence beyond timing."""

_ROLLOUT = timedelta(minutes=2)
"""A deploy can show in metrics this long before it is recorded as done."""
CLOCK_ERROR = timedelta(seconds=15)
_HALF_AGE = timedelta(minutes=30)
_RECOVERS_WITHIN = timedelta(minutes=5)


@dataclass(frozen=True)
class FaultContext:
    """What is known of one fault, against which commits are weighed: its service, times and symptoms."""

    service: str
    neighbours: frozenset[str]
    services: frozenset[str]
    """Every service of the system."""
    first_sign: datetime
    harmed_at: datetime
    worst_from: datetime
    """When the heaviest harm began."""
    recovered_at: datetime | None
    healthy_since: datetime | None
    """The start of the baseline, if there is one."""
    signature: Signature | None
    symptoms: str
    """What the system wrote about the fault."""
    throwing_frames: frozenset[FrameItem]
    """Each exception's innermost frame in the application. The others only called it."""
    frames: tuple[FrameItem, ...]

    @property
    def latest_deploy(self) -> datetime:
        """The latest time at which a deploy could still have caused the harm."""
        return max(self.harmed_at, self.worst_from) + CLOCK_ERROR

    def owns(self, service: str | None, files: Sequence[str]) -> bool:
        """Whether one of `files` is in a folder named after `service`."""
        return bool(service) and any(names_service(file, service or "") for file in files)


@dataclass(frozen=True)
class Candidate:
    """A commit, and the deploy by which it reached the fault."""

    commit: CommitItem
    deploy: DeployItem
    diff: str | None
    reverted_at: datetime | None


@dataclass(frozen=True)
class WeighedCommit:
    """A candidate with the factors of its odds, in `evidence`. Each one's `weight` is the factor's logarithm."""

    candidate: Candidate
    evidence: tuple[Evidence, ...]
    fits_cause: bool
    is_corroborated: bool
    """Whether more than its timing speaks for it."""

    @property
    def odds(self) -> float:
        """The product of the factors."""
        return _product(self.evidence)


def weigh_commits(candidates: Sequence[Candidate], context: FaultContext) -> list[WeighedCommit]:
    """The candidates with their odds, the likeliest first.

    A word that a commit shares with the symptoms counts for less, the more candidates have it.
    """
    texts = [_changed_text(one) for one in candidates]
    symptom_words = _words(context.symptoms) - _words(" ".join((context.service, *context.neighbours)))
    shared = [_words(text) & symptom_words for text in texts]
    running = (
        words
        for one, words in zip(candidates, shared, strict=True)
        if _production_files(one) or not one.commit.files
    )
    users = Counter(word for words in running for word in words)
    weighed = []
    for one, text, words in zip(candidates, texts, shared, strict=True):
        fits = bool(context.signature and context.signature.follows_from(text))
        # A whole identifier, such as `coupon_code`, is seldom shared by chance.
        rarity = {word: (2 if "_" in word else 1) / max(users[word], 1) for word in sorted(words)}
        content, wording = [*_content(one, fits, context)], [*_shared_words(rarity)]
        is_corroborated = bool(content) or _product(wording) >= _CORROBORATING_WORD_ODDS
        evidence = (*_timing(one, context), *_paths(one, context), *content, *wording)
        weighed.append(WeighedCommit(one, evidence, fits, is_corroborated))
    return sorted(weighed, key=lambda one: -one.odds)


def _timing(candidate: Candidate, context: FaultContext) -> Iterator[Evidence]:
    """The factors from when and where the commit went live."""
    deploy = candidate.deploy
    assert deploy.ts
    age = abs(context.first_sign - deploy.ts)
    odds = (1 if deploy.service == context.service else _NEIGHBOUR_ODDS) / (1 + age / _HALF_AGE)
    is_after_first_harm = deploy.ts > context.harmed_at + CLOCK_ERROR
    harm = context.worst_from if is_after_first_harm else context.harmed_at
    seconds = max(0.0, (harm - deploy.ts).total_seconds())
    gap = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    before = f"{gap} before {context.service} was harmed{' most' if is_after_first_harm else ''}"
    if not candidate.commit.deploys:
        yield _factor(odds * _UNRECORDED_ODDS, f"was made {before}; no deploy of it is recorded", deploy.ts)
    else:
        odds *= 1 + (_PROMPT_ODDS - 1) / (1 + (age / _ROLLOUT) ** 4)
        yield _factor(odds, f"went live in {deploy.service} {before}", deploy.ts)
    if deploy.ts > context.first_sign + _ROLLOUT:
        yield _factor(_LATE_ODDS, "came after the first sign of the fault")
    if deploy.seen_running is False and not context.frames:
        yield _factor(_NEVER_RAN_ODDS, "no telemetry shows that its version ever ran")
    start = context.healthy_since
    if start and candidate.commit.deploys and abs(deploy.ts - start) < (context.first_sign - start) / 5:
        yield _factor(_IN_BASELINE_ODDS, "ran without harm for the whole baseline")


def _production_files(candidate: Candidate) -> list[str]:
    """The commit's files that production runs, which leaves out tests and documents."""
    return [file for file in candidate.commit.files if not _INERT_PATH.search(file)]


def _paths(candidate: Candidate, context: FaultContext) -> Iterator[Evidence]:
    """A factor against a commit that touches only files that production doesn't run, or only other services' code."""
    if touched := _touched_frames(candidate, context):
        yield _factor(_FRAME_FILE_ODDS, one_line(f"changes {touched[0][1]}, which is in the stack trace"))
    run = _production_files(candidate)
    if candidate.commit.files and not run:
        yield _factor(_INERT_ODDS, "touches only files that production doesn't run")
    elif run and not context.owns(candidate.deploy.service, run):
        owners = [{name for name in context.services if names_service(file, name)} for file in run]
        if all(owners) and not context.owns(context.service, run):
            yield _factor(
                _OTHERS_CODE_ODDS, f"touches only the code of {', '.join(sorted(set.union(*owners)))}"
            )


def _content(candidate: Candidate, fits: bool, context: FaultContext) -> Iterator[Evidence]:
    """The factors from what the commit changes, and from a revert of it that ended the harm."""
    if fits and context.signature:
        yield _factor(_SIGNATURE_ODDS, f"is the sort of change that brings about {context.signature.cause}")
    for frame, file in _touched_frames(candidate, context):
        if _changes_frame(candidate.diff or "", file, frame, frame in context.throwing_frames):
            text = f"changes the code of the stack frame {file}:{frame.line}"
            yield _factor(_FRAME_CODE_ODDS, one_line(text))
            break
    if (reverted := candidate.reverted_at) and reverted > context.harmed_at:
        recovered = context.recovered_at
        if recovered and abs(recovered - reverted) <= _RECOVERS_WITHIN:
            yield _factor(_RECOVERY_ODDS, "the harm ended when its revert went live", reverted)


def _shared_words(rarity: dict[str, float]) -> Iterator[Evidence]:
    if rarity:
        rarest = sorted(rarity, key=lambda word: -rarity[word])[:5]
        odds = min(_RARE_WORD_ODDS ** sum(rarity[word] for word in rarest), _MOST_WORD_ODDS)
        yield _factor(odds, f"shares words with the symptoms: {', '.join(rarest)}")


def _touched_frames(candidate: Candidate, context: FaultContext) -> list[tuple[FrameItem, str]]:
    """Each stack frame that is in a file of the commit, with that file."""
    files = candidate.commit.files
    return [(frame, file) for frame in context.frames for file in files if same_file(frame.file, file)]


def _changes_frame(diff: str, file: str, frame: FrameItem, throws: bool) -> bool:
    """Whether the diff adds the frame's very line; or, for the frame that throws, changes its function.

    Every failure of a request passes through its handler, so a change elsewhere in a calling function says little.
    """
    function = re.findall(r"\w{4,}", frame.function or "")[-1:] if throws else []
    in_file, number = "+++ " not in diff, 0
    for line in diff.splitlines():
        if line.startswith("+++ "):
            in_file = line.rstrip().endswith(file)
            continue
        if hunk := _HUNK.match(line):
            number = int(hunk[1]) - 1
        elif not line.startswith("-"):
            number += 1
        is_line = line.startswith("+") and number == frame.line
        is_function = bool(function) and line.startswith(("@@", "+", "-")) and f"{function[0]}(" in line
        if in_file and (is_line or is_function):
            return True
    return False


def _changed_text(candidate: Candidate) -> str:
    """The commit's paths and changed code. Its message can mislead, and is used only if the diff is not at hand."""
    changed = [line for line in (candidate.diff or "").splitlines() if line.startswith(("+", "-"))]
    code = [line for line in changed if not _COMMENT.match(line)]
    return "\n".join([*candidate.commit.files, *(code if changed else [candidate.commit.message])])


def _words(text: str) -> set[str]:
    """Plain words, and whole identifiers such as `locale_code` with their parts, in any spelling."""
    words = set()
    for name in re.findall(r"\w+", text):
        parts = [part.lower() for part in _WORD.findall(name)]
        words |= {*parts, "_".join(parts)}
    stems = (re.sub(r"(?<![su])s$", "", word) for word in words if len(word) >= _LEAST_WORD_CHARS)
    return {stem for stem in stems if not _COMMON_WORDS.fullmatch(stem)}


def _factor(odds: float, text: str, ts: datetime | None = None) -> Evidence:
    return Evidence(signal="changes", text=text, weight=round(math.log(odds), 3), ts=ts)


def _product(factors: Sequence[Evidence]) -> float:
    return math.exp(sum(factor.weight for factor in factors))
