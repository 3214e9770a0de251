"""The views of `read_code` over several files: a listing, and a search."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from rca_mcp.analysis.code.search import matching_lines, regex_in, search_pattern
from rca_mcp.domain.service_paths import names_service
from rca_mcp.results.base import Output
from rca_mcp.results.code import CodeFileItem, CodeLineItem
from rca_mcp.text import clip, count, excerpt, one_line
from rca_mcp.tools.page import Cursor, Row
from rca_mcp.tools.read_code.request import CodeRequest

_MOST_FILES_IN_FULL = 150
"""A folder with more is listed one level deep."""
_PATH_CHARS = 400
_MATCH_CHARS = 200


def listing_view(request: CodeRequest, paths: Sequence[str], folder: str | None) -> Output:
    """The files of `folder`, or with None, `paths` as they are."""
    entries: Counter[str] = Counter()
    for path in paths:
        name, slash, _ = path.removeprefix(folder or "").partition("/")
        is_folded = folder is not None and len(paths) > _MOST_FILES_IN_FULL
        entries[f"{folder}{name}{slash}" if is_folded else path] += 1
    where = f" in {one_line(folder, _PATH_CHARS)}" if folder else ""
    head = f"{count(len(paths), 'file')}{where}. To read one, give it as path."
    rest = islice(entries.items(), Cursor.parse(request.arguments.cursor).offset, None)
    page = request.page([head], total=len(entries), path=folder or None, files=[])
    return page.of((_file_row(request, path, files) for path, files in rest), len(entries), "entries")


def candidates_view(request: CodeRequest, paths: Sequence[str]) -> Output:
    """The files that a path fits equally well."""
    head = (
        f"The path is ambiguous: {count(len(paths), 'file')} fit it equally well. "
        f"Give {'' if request.service else 'service, or '}one of these as path; :18 after it shows that line."
    )
    page = request.page([head], total=len(paths), ambiguous=True, files=[])
    return page.of_all([_file_row(request, path, 1) for path in paths], "files")


def search_view(request: CodeRequest, paths: Sequence[str]) -> Output:
    """The lines of `paths` that match the search, those in the service's own folder first."""
    text, service = request.arguments.search or "", request.service
    blobs = {path: file.stored.blob for path in paths if not (file := request.files[path]).stored.left_out}
    wanted = set(blobs.values())
    found = matching_lines(request.view.snapshot, search_pattern(text, as_regex=False), wanted)
    # A route such as /api/orders/ is text, and so the text is tried first.
    regex = None if found else regex_in(text)
    if regex:
        found = matching_lines(request.view.snapshot, search_pattern(regex, as_regex=True), wanted)
    hits = [path for path, blob in blobs.items() if blob in found]
    hits.sort(key=lambda path: not (service and names_service(path, service)))
    total = sum(len(found[blobs[path]]) for path in hits)
    head = [
        f"{count(total, 'matching line')} in {len(hits):,} of {count(len(blobs), 'file')}."
        + (
            " The text was searched as it is; a regular expression goes between slashes."
            if not total and not regex
            else ""
        )
        + (
            f" Not searched, since left out: {count(len(paths) - len(blobs), 'file')}."
            if len(paths) > len(blobs)
            else ""
        )
    ]

    def rows(skipped: int) -> Iterator[Row]:
        for path in hits:
            file, numbers = request.files[path], found[blobs[path]]
            lines = file.checkout.repository.lines(file.stored) if skipped < len(numbers) else []
            for number in numbers[skipped:]:
                line = lines[number - 1].strip()
                line = (len(line) > _MATCH_CHARS and excerpt(line, text, _MATCH_CHARS)) or clip(
                    line, _MATCH_CHARS
                )
                item = CodeLineItem(path=path, number=number, text=line)
                yield Row(
                    "matches",
                    f"  {number}: {one_line(line, 2 * _MATCH_CHARS)}",
                    [item],
                    (),
                    f"{one_line(path, _PATH_CHARS)}:",
                )
            skipped = max(0, skipped - len(numbers))

    page = request.page(head, total=total, matches=[])
    return page.of(rows(Cursor.parse(request.arguments.cursor).offset), total, "matches")


def _file_row(request: CodeRequest, path: str, files: int) -> Row:
    shown = f"  {one_line(path, _PATH_CHARS)}"
    if path not in request.files:
        return Row("files", f"{shown} ({count(files, 'file')})", [CodeFileItem(path=path, files=files)])
    if not (reason := request.files[path].stored.left_out):
        return Row("files", shown, [CodeFileItem(path=path)])
    remark = reason if reason in ("symlink", "submodule") else f"left out: {reason.replace('_', ' ')}"
    return Row("files", f"{shown} ({remark})", [CodeFileItem(path=path, left_out=reason)])
