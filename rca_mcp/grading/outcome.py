"""Writes a grade as the result of the `grade` tool. Only practice mode shows the answer."""

from itertools import accumulate
from typing import Any

from rca_mcp.domain.actions import Remediation
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.proven_fault import ProvenFault
from rca_mcp.domain.removals import removal_notes
from rca_mcp.domain.transcript import Grade
from rca_mcp.results.actions import GradeResult
from rca_mcp.results.base import Output
from rca_mcp.text import SHOWN_SHA_CHARS, clip, count, names, one_line

_ANSWER_FIELDS = {"origins", "blast_radius", "propagation_path", "remediation", "fixes", "decoys"}
_MOST_DEBRIEF_CHARS = 3_500
_MOST_FAULT_DEBRIEF_CHARS = 2_000
_MOST_CODE_CHARS = 1_200
_MOST_REPLY_CHARS = 800
"""Like the limit on code, it is for all faults together."""
_MOST_PIECES = 4
_MOST_LINE_CHARS = 140


def present(grade: Grade, key: AnswerKey, *, exam: bool) -> Output:
    """The text and data that the agent gets for `grade`. Outside an exam, they include the answer from `key`."""
    mark = "" if exam else " This is a practice score, since step rewards hint at the answer."
    verdict = "passed" if grade.passed else "not passed"
    lines = [
        f"Score {grade.score:.3f}: {verdict}, in {count(grade.steps, 'step')}.{mark}",
        *(
            f"  {one.name}: {one.score:.3f}{f' of {one.max:.3f}' if one.max else ''}. {one.explanation}"
            for one in grade.components
        ),
    ]
    data: dict[str, Any] = grade.model_dump(mode="json") | {"mode": "exam" if exam else "practice"}
    if not exam:
        most = _MOST_FAULT_DEBRIEF_CHARS if key.faults else _MOST_DEBRIEF_CHARS
        lines += ["The answer:", *_answer(key), one_line(" ".join(key.debrief.split()), most)]
        answer = key.model_dump(mode="json", include=_ANSWER_FIELDS)
        if key.faults:
            answer["faults"] = [
                one.model_dump(mode="json", exclude={"requests"}) for one in _shown_faults(key)
            ]
        data |= {"answer": answer, "debrief": clip(key.debrief, most) if key.faults else key.debrief}
    return Output("\n".join(filter(None, lines)), GradeResult(**data, notes=[lines[0]]))


def _answer(key: AnswerKey) -> list[str]:
    """The answer as lines of text: the origins, the blast radius, the path and the fix."""
    lines = [_describe(one) for one in _shown_faults(key)] or [
        one_line(
            f"  origin: {one.service}{f'; cause: {one.root_cause}' if one.root_cause else ''}; commit: {one.commit}",
            300,
        )
        for one in key.origins
    ]
    fixes = (str(fix) if isinstance(fix, Remediation) else f"escalate to {fix.team}" for fix in key.fixes)
    details = {
        "blast radius": names(key.blast_radius, 20),
        "path": names(f"{link.source} -> {link.target}" for link in key.propagation_path),
        "fix": names(fixes) or one_line(key.remediation or ""),
    }
    return lines + [f"  {name}: {text}" for name, text in details.items() if text]


def _shown_faults(key: AnswerKey) -> list[ProvenFault]:
    """The faults, with their faulty lines and their witnesses' replies cut to what one result has room for."""
    pieces = sum(len(fault.faulty_lines[:_MOST_PIECES]) for fault in key.faults)
    reply_chars, shown = _MOST_REPLY_CHARS // (2 * len(key.faults) or 1), []
    for fault in key.faults:
        lines = tuple(
            one.model_copy(update={"text": _first_lines(one.text, _MOST_CODE_CHARS // pieces)})
            for one in fault.faulty_lines[:_MOST_PIECES]
        )
        witness = fault.witness and fault.witness.model_copy(
            update={
                "got": clip(fault.witness.got, reply_chars),
                "expected": clip(fault.witness.expected, reply_chars),
            }
        )
        shown.append(fault.model_copy(update={"faulty_lines": lines, "witness": witness}))
    return shown


def _first_lines(text: str, most_chars: int) -> str:
    """As many whole lines as fit with their numbers, at least one, and how many are left out."""
    lines = [clip(line, _MOST_LINE_CHARS) for line in text.splitlines()]
    kept = max(1, sum(used <= most_chars for used in accumulate(len(line) + 11 for line in lines)))
    more = [f"[{count(len(lines) - kept, 'more line')}]"] if len(lines) > kept else []
    return "\n".join([*lines[:kept], *more])


def _describe(fault: ProvenFault) -> str:
    """One fault as indented lines: what a diagnosis should say, the faulty lines, and the witness."""
    if fault.is_false_alarm:
        return "  origin: none; it was a false alarm"
    commits = "+".join(sha[:SHOWN_SHA_CHARS] for sha in fault.commits) or "none"
    places = fault.describe_locations()
    lines = [
        f"  origin: {one_line(' or '.join(fault.services))}; commit: {commits}; location: {one_line(places, 400)}; "
        f"affected: {one_line(CohortFilter.of(fault.cohort), 300)}"
    ]
    for piece, note in zip(fault.faulty_lines, removal_notes(fault), strict=True):
        lines.append(f"    {one_line(piece.path)}:")
        numbered = enumerate(piece.text.splitlines(), piece.first_line)
        lines += [f"    {number:>5} {one_line(line)}" for number, line in numbered]
        lines += [f"      {note}"] if note else []
    if witness := fault.witness:
        lines += [
            one_line(f"    witness: {witness.method} {witness.path}", 200)
            + f" at {witness.time:%H:%M:%S}, trace {one_line(witness.trace_id, 40)}",
            f"      got: {one_line(witness.got, 500)}",
            f"      should have got: {one_line(witness.expected, 500)}",
        ]
    return "\n".join(lines)
