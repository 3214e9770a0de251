"""`diagnose`: recording what the agent believes. The reply never says whether it is right."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from rca_mcp.analysis.history import SHORTEST_SHA
from rca_mcp.domain.actions import FALSE_ALARM, MAX_ORIGINS, NONE, Diagnosis, Link, Suspect
from rca_mcp.domain.cohorts import CohortFilter
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.errors import ToolError
from rca_mcp.results.actions import DiagnosisResult
from rca_mcp.results.base import Output
from rca_mcp.text import names, one_line
from rca_mcp.tools.arguments import Arguments, OneOrMany, as_list
from rca_mcp.tools.fault_lists import CohortTexts, LocationTexts, TypedFault, as_joined, line_up
from rca_mcp.tools.locations import CodeLocator
from rca_mcp.tools.origins import find_origin
from rca_mcp.tools.query_commits import find_commit
from rca_mcp.tools.tool import Tool
from rca_mcp.tools.view import View

_TEXT = {"type": "string"}
_LINK = {"type": "object", "properties": {"from": _TEXT, "to": _TEXT}, "required": ["from", "to"]}


def _as_causes(value: Any) -> Any:
    """A sentence has commas of its own, so only a list gives several causes."""
    return [value] if isinstance(value, str) and not value.lstrip().startswith('["') else value


def _as_links(value: Any) -> Any:
    """Takes `[a, b]` for `{"from": a, "to": b}`, and chains: `"a -> b -> c"`, or a plain list of names."""
    links = as_list(value)
    if not isinstance(links, list):
        return links
    if len(links) > 1 and all(isinstance(one, str) and "->" not in one for one in links):
        links = [links]
    hops: list[Any] = []
    for link in links:
        chain = link.split("->") if isinstance(link, str) else link
        is_chain = isinstance(chain, list) and len(chain) > 1
        hops += [{"from": a, "to": b} for a, b in pairwise(chain)] if is_chain else [link]
    return hops


class _Arguments(Arguments):
    service: OneOrMany = Field(description='Where the fault began, not a victim; "none" for a false alarm.')
    root_cause: Annotated[OneOrMany, BeforeValidator(_as_causes)] | None = Field(
        None,
        description=f'Such as: {", ".join(vocabulary().causes)}. "?" lists and explains all.',
    )
    commit: Annotated[OneOrMany, BeforeValidator(as_joined)] | None = Field(
        None, description='The culprit\'s sha, or "none".'
    )
    location: LocationTexts | None = Field(None, description="path:function, or a setting's name.")
    affected: CohortTexts | None = Field(
        None, description='The requests that are hit: field=value pairs, as in "a=x|y, b!=z", or "all".'
    )
    blast_radius: Annotated[list[str], BeforeValidator(as_list)] = Field(
        default_factory=list, description="The other services that suffered."
    )
    propagation_path: Annotated[
        list[Link], BeforeValidator(_as_links), WithJsonSchema({"type": "array", "items": _LINK})
    ] = Field(default_factory=list, description='Hops from cause to effect, or "a -> b -> c".')
    remediation: str | None = Field(None, description="The remedy that you recommend; not carried out.")
    confidence: float | None = Field(None, ge=0, le=1)


class _Resolver:
    """Resolves the names in a diagnosis. Where the incident doesn't check answers, an unknown one is kept."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.notes: dict[str, None] = {}

    @cached_property
    def code(self) -> CodeLocator:
        return CodeLocator(self.view)

    def service(self, text: str) -> str:
        name = text.strip()
        if found := find_origin(self.view, name):
            return found
        if self.view.capabilities.checks_answers:
            return self.view.service(name)
        self.notes[f"{self.view.unknown_service(name)} It was kept as written."] = None
        return name

    def commit(self, text: str) -> str:
        if text.lower() == NONE:
            return NONE
        try:
            if len(text) < SHORTEST_SHA:
                raise ToolError(f'commit needs at least {SHORTEST_SHA} characters of a sha, or "none".')
            return find_commit(self.view, text).sha
        except ToolError as error:
            if self.view.capabilities.checks_answers:
                raise
            self.notes[f"{error} It was kept as written."] = None
            return text

    def suspect(self, service: str, cause: str | None, commit: str | None) -> Suspect:
        known = self.view.briefing.vocabulary
        if cause and known.causes and (self.view.capabilities.checks_answers or known.closed):
            cause = known.cause(cause)
        elif cause == "?":
            common = "; ".join(f"{name} ({entry.about})" for name, entry in known.causes.items())
            examples = f" Common causes are: {common}." if common else ""
            raise ToolError(f"root_cause takes your own words here.{examples}")
        sha = self.commit(commit) if commit else None
        if service.lower() == NONE:
            return Suspect(service=NONE, root_cause=cause or FALSE_ALARM, commit=sha or NONE)
        return Suspect(service=self.service(service), root_cause=cause or None, commit=sha)

    def fault(self, typed: TypedFault) -> Iterator[Suspect]:
        """A suspect for each of the fault's commits or services, with its checked locations and cohort."""
        services, commits = typed.services, typed.commits or [""]
        if not services:
            raise ToolError(f"service must name 1 to {MAX_ORIGINS} origins; victims go in blast_radius.")
        fields = self.view.capabilities.cohort_fields
        affected = str(CohortFilter.resolve(typed.affected, fields)) if typed.affected else None
        first = self.suspect(services[0], None, None).service
        places = tuple(dict.fromkeys(self.code.locate(one, first) for one in typed.locations))
        for service, commit in zip_longest(services, commits):
            one = self.suspect(service or services[-1], typed.root_cause, commit or commits[-1])
            if one.service != NONE:
                yield one.model_copy(update={"location": places, "affected": affected})
            elif one.commit == NONE and not places:
                yield one
            else:
                raise ToolError(
                    'service "none" means a false alarm, which has no commit or location. For a fault in shared '
                    "code, name a service that runs it."
                )


def _parallel(name: str, values: list[str] | None, origins: int) -> list[str | None]:
    if values and len(values) == 1 and origins > 1:
        values = as_list(values[0])
    if values and len(values) != origins:
        raise ToolError(
            f"service names {origins} and {name} names {len(values)}. Give one of each per origin, as parallel "
            "lists; victims go in blast_radius."
        )
    return list(values) if values else [None] * origins


def _as_written(entries: list[str] | None, origins: int) -> list[str]:
    """Each origin's entry of an argument that isn't checked. A list of another length goes to all of them."""
    return entries if entries and len(entries) == origins else [", ".join(entries or ())] * origins


def _suspects(resolver: _Resolver, arguments: _Arguments) -> list[Suspect]:
    origins = len(arguments.service)
    if not 1 <= origins <= MAX_ORIGINS or not all(arguments.service):
        raise ToolError(f"service must name 1 to {MAX_ORIGINS} origins; victims go in blast_radius.")
    if resolver.view.capabilities.cohort_fields:
        lists = (arguments.commit, arguments.location, arguments.affected, arguments.root_cause)
        faults = line_up(arguments.service, *(entries or () for entries in lists))
        return [suspect for fault in faults for suspect in resolver.fault(fault)]
    causes = _parallel("root_cause", arguments.root_cause, origins)
    commits = _parallel("commit", arguments.commit, origins)
    return [
        one.model_copy(update={"location": (location,) if location else (), "affected": affected or None})
        for one, location, affected in zip(
            map(resolver.suspect, arguments.service, causes, commits),
            _as_written(arguments.location, origins),
            _as_written(arguments.affected, origins),
            strict=True,
        )
    ]


def _lack(entries: list[str] | None) -> str:
    """The word for an empty location or cohort, given the argument's entries."""
    return NONE if any(one.strip().lower() == NONE for one in entries or ()) else "not given"


def _with_commits_joined(suspects: Sequence[Suspect]) -> list[Suspect]:
    """A fault of two commits is stored as two suspects that differ in nothing else. It is shown as one."""
    commits: dict[Suspect, list[str]] = {}
    for one in suspects:
        commits.setdefault(one.model_copy(update={"commit": None}), []).extend(filter(None, [one.commit]))
    return [one.model_copy(update={"commit": "+".join(shas) or None}) for one, shas in commits.items()]


def _describe(one: Suspect, arguments: _Arguments, is_asked: bool) -> str:
    """A suspect's line of the reply. Where its location and cohort are asked for, a missing one shows."""
    details = {"location": ", ".join(one.location), "affected": one.affected}
    lacks = {"location": _lack(arguments.location), "affected": _lack(arguments.affected)}
    return (
        f"  origin: {one_line(one.service, 100)}; cause: {one_line(one.root_cause or 'not given', 300)}; "
        f"commit: {one_line(one.commit or 'not given', 130)}"
    ) + "".join(
        f"; {name}: {one_line(text or lacks[name], 400)}"
        for name, text in details.items()
        if text or (is_asked and one.service != NONE)
    )


def _resolve(resolver: _Resolver, arguments: _Arguments) -> Diagnosis:
    suspects = _suspects(resolver, arguments)
    links = (
        Link.model_validate({"from": resolver.service(link.source), "to": resolver.service(link.target)})
        for link in arguments.propagation_path
    )
    victims = (resolver.service(name) for name in arguments.blast_radius if name and name.lower() != NONE)
    return Diagnosis(
        suspects=tuple(dict.fromkeys(suspects)),
        blast_radius=tuple(dict.fromkeys(victims)),
        propagation_path=tuple(dict.fromkeys(links)),
        remediation=arguments.remediation,
        confidence=arguments.confidence,
    )


def _run(view: View, arguments: _Arguments) -> Output:
    resolver = _Resolver(view)
    diagnosis = _resolve(resolver, arguments)
    later = "the last one counts" if view.briefing.graded else "a later one replaces it"
    lines = [f"Diagnosis recorded; {later}."]
    is_asked = bool(view.capabilities.cohort_fields)
    shown = _with_commits_joined(diagnosis.suspects) if is_asked else diagnosis.suspects
    lines += [_describe(one, arguments, is_asked) for one in shown]
    lines.append(f"  blast radius: {names(diagnosis.blast_radius, 20) or 'none given'}")
    if diagnosis.propagation_path:
        lines.append(
            f"  path: {names(f'{link.source} -> {link.target}' for link in diagnosis.propagation_path)}"
        )
    if diagnosis.remediation:
        lines.append(f"  remediation, not carried out: {one_line(diagnosis.remediation)}")
    remarks = list(resolver.notes)[:3]
    result = DiagnosisResult(**diagnosis.model_dump(exclude={"kind"}), notes=[lines[0], *remarks])
    return Output("\n".join([*lines, *remarks]), result, action=diagnosis)


TOOL = Tool(
    "diagnose",
    "Record your diagnosis. The last one counts, wrong ones cost, and the reply never says whether it is right. "
    "For several origins, give service, root_cause, commit, location and affected as parallel lists.",
    _Arguments,
    DiagnosisResult,
    _run,
    read_only=False,
    ungraded_description="Record your conclusion; a later one replaces it. "
    "For several origins, give service, root_cause, commit, location and affected as parallel lists.",
)
