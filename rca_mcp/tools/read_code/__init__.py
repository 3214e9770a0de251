"""`read_code`: list, read, search and blame the code as it was deployed."""

from fnmatch import fnmatchcase

from rca_mcp.analysis.code.frames import CodeLocation, match_path, parse_locations
from rca_mcp.errors import ToolError, nearest
from rca_mcp.results.base import Output
from rca_mcp.results.code import CodeResult
from rca_mcp.text import names, one_line
from rca_mcp.tools.read_code.file import file_view
from rca_mcp.tools.read_code.listing import candidates_view, listing_view, search_view
from rca_mcp.tools.read_code.request import NAME, CodeArguments, CodeRequest, open_request
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_NEEDS = "code_versions"


def has_code(view: View) -> bool:
    """Whether any code is stored by now. A live incident lists the tool before that is known."""
    return bool(view.snapshot.rows(f"SELECT 1 FROM {_NEEDS} LIMIT 1"))


def _run(view: View, arguments: CodeArguments) -> Output:
    locations = parse_locations(arguments.path or "")
    request = open_request(view, arguments, locations[0] if locations else CodeLocation(()))
    for scope in filter(None, (request, request.in_other_repositories())):
        if output := _answer(scope, locations):
            return output
    raise ToolError(_not_found(request, locations))


def _answer(request: CodeRequest, locations: list[CodeLocation]) -> Output | None:
    """The file, folder or glob that the path names. None if it names nothing here."""
    typed = request.arguments.path or ""
    # A file's own name may look like a frame or a glob.
    if typed in request.files:
        return _of_file(request, typed, CodeLocation(tuple(typed.split("/"))))
    # Read as a frame, a glob would stand for every file of its last name. Brackets are common in real folders.
    if set(typed) & set("*?") and (found := _matching_glob(request, typed)):
        return _of_files(request, found, None)
    for location in locations:
        folder = f"{location.path}/" if location.parts else ""
        if not location.line and (inside := [path for path in request.files if path.startswith(folder)]):
            return _of_files(request, inside, folder)
        match = match_path(location, request.files, request.service, request.view.analysis.services)
        if len(match.paths) == 1:
            return _of_file(request, match.paths[0], location, match.is_doubtful)
        if match.paths and request.arguments.search:
            return search_view(request, match.paths)
        if match.paths:
            return candidates_view(request, match.paths)
    found = _matching_glob(request, typed)
    return _of_files(request, found, None) if found else None


def _matching_glob(request: CodeRequest, typed: str) -> list[str]:
    """The files that a glob matches at any depth. With no wildcard, `typed` is the name of a folder."""
    glob = typed.lower().replace("**/", "*") if set(typed) & set("*?[") else f"{typed.lower().strip('/')}/*"
    return [path for path in request.files if fnmatchcase(f"/{path.lower()}", f"*/{glob}")]


def _of_file(request: CodeRequest, path: str, location: CodeLocation, is_doubtful: bool = False) -> Output:
    request = request.for_file(path)
    if request.arguments.search and not request.files[path].stored.left_out:
        return search_view(request, [path])
    return file_view(request, path, location, is_doubtful)


def _of_files(request: CodeRequest, paths: list[str], folder: str | None) -> Output:
    if request.arguments.lines or request.arguments.blame:
        raise ToolError("lines and blame need one file as path. Omit them to list or search.")
    return search_view(request, paths) if request.arguments.search else listing_view(request, paths, folder)


def _not_found(request: CodeRequest, locations: list[CodeLocation]) -> str:
    shown = " ".join(request.describe(request.checkouts)[0])
    if locations and all(one.in_library for one in locations):
        return (
            f"That frame is in a library, whose code is not stored. Give a frame of the application. {shown}"
        )
    name = locations[0].parts[-1] if locations and locations[0].parts else ""
    close = nearest(name, {path.rpartition("/")[2] for path in request.files})
    hint = f"Nearest names: {names(close)}." if close else "Omit path to list the files."
    return f"No file or folder matches {one_line(request.arguments.path or '', 200)!r}. {hint} {shown}"


TOOL = Tool(
    NAME,
    "Source code as deployed to a service: list, read, search or blame it. "
    "A stack frame as path gives its lines and their commits.",
    CodeArguments,
    CodeResult,
    _run,
    needs=(_NEEDS,),
)
