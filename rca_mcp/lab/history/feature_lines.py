"""Turns features, which are written as text to undo, into lines to replace in the oldest code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rca_mcp.errors import InputError
from rca_mcp.lab.application import Feature, Files
from rca_mcp.lab.history.line_diff import lines_in, with_lines_replaced


@dataclass(frozen=True)
class FeatureLines:
    """One place where a feature puts `after` in the place of `before`. Both are whole lines."""

    feature: str
    path: str
    before: str
    after: str
    newest: range
    """The lines of `after` in the application's own files, from 0."""
    oldest: int
    """The first line of `before` when every feature is undone."""


def undo_features(files: Files, features: Mapping[str, Feature]) -> tuple[dict[str, str], list[FeatureLines]]:
    """`files` with every feature undone, and all that the features change, by path and line."""
    edited: dict[str, list[tuple[int, int, str, str]]] = {}
    oldest, places = dict(files), []
    for name, feature in features.items():
        for edit in feature.edits:
            text = files.get(edit.path)
            if text is None or (edit.after is not None and text.count(edit.after) != 1):
                raise InputError(f"{edit.path} must hold the text of the feature {name} exactly once")
            if edit.after is None:
                del oldest[edit.path]
                places.append(FeatureLines(name, edit.path, "", text, range(len(lines_in(text))), 0))
            else:
                start = text.index(edit.after)
                edited.setdefault(edit.path, []).append((start, start + len(edit.after), edit.before, name))
    for path, edits in edited.items():
        if path not in oldest:
            raise InputError(f"{path} is added by one feature, so the feature {edits[0][3]} can't edit it")
        found = list(_places_in(path, files[path], sorted(edits)))
        undone = ((one.newest.start, one.newest.stop, one.before) for one in found)
        oldest[path] = with_lines_replaced(files[path], undone)
        places += found
    return oldest, places


def _equal_at_start(old: tuple[str, ...], new: tuple[str, ...]) -> int:
    shorter = min(len(old), len(new))
    return next((index for index in range(shorter) if old[index] != new[index]), shorter)


def _places_in(path: str, text: str, edits: list[tuple[int, int, str, str]]) -> Iterator[FeatureLines]:
    shift = 0
    while edits:
        start, name = text.rfind("\n", 0, edits[0][0]) + 1, edits[0][3]
        before, done, end = "", start, edits[0][0] + 1
        while edits and edits[0][0] < end:
            edit_start, edit_end, replaced, feature = edits.pop(0)
            if feature != name or edit_start < done:
                raise InputError(f"the features {name} and {feature} both edit one line of {path}")
            before, done = before + text[done:edit_start] + replaced, edit_end
            is_at_line_end = text[done - 1] == "\n" and before[-1:] in ("", "\n")
            end = done if is_at_line_end else text.find("\n", done) + 1 or len(text)
        old, new = lines_in(before + text[done:end]), lines_in(text[start:end])
        head = _equal_at_start(old, new)
        tail = _equal_at_start(old[head:][::-1], new[head:][::-1])
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        first = text.count("\n", 0, start) + head
        yield FeatureLines(
            name, path, "".join(old), "".join(new), range(first, first + len(new)), first + shift
        )
        shift += len(old) - len(new)
