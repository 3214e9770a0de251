"""The incidents that a caller may start. A caller gives a name from the offered ones, and never a path."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rca_mcp import catalogue
from rca_mcp.catalogue import CatalogueEntry
from rca_mcp.domain.vocabulary import vocabulary
from rca_mcp.episode import Episode
from rca_mcp.errors import InputError, RcaError, ToolError, nearest
from rca_mcp.incident import Incident
from rca_mcp.serve.lab_instances import NOT_OPENED, LabInstances, LabRequest, lab_stand_in
from rca_mcp.serve.settings import Settings
from rca_mcp.serve.waiting import CallWait
from rca_mcp.tools import all_tools

if TYPE_CHECKING:
    from rca_mcp.live import LiveScope, LiveSources

logger = logging.getLogger(__name__)


class OfferedIncidents:
    """The built-in incidents and the operator's offers, or else the one incident of `--incident` or `--sources`."""

    def __init__(self, settings: Settings) -> None:
        if settings.incident is not None and settings.offers:
            raise InputError("--incident serves one incident and no other; leave out either it or --offer")
        self._settings = settings
        self.live = _live_sources(settings)
        self.fixed = settings.incident is not None or self.live is not None
        """Whether callers have no names to choose from."""
        self.takes_seed = not self.fixed or (settings.seed is None and not settings.exam and not self.live)
        """Whether callers choose seeds. They can't where the operator has chosen the instance."""
        self.choices = [] if self.fixed else _choices(settings.offers)
        self._lab = LabInstances()
        self._lab_file = None if settings.incident is None else catalogue.lab_file(settings.incident)
        # Opening the first episode now finds a bad incident, rubric or folder while the operator watches.
        first = self._first_episode()
        self._ready = [first] if first and not self._lab_file else []
        self.tool_names = first.tool_names if first else list(all_tools())
        """The tools to list: with one incident, only those that it has the data for."""
        self.vocabulary = first.incident.vocabulary if first else vocabulary()
        """With one incident, it has that incident's own causes and actions too."""
        self.graded = first.incident.key is not None if first else not self.live
        """False if all that is served is a user's own incident, which has no answer key."""
        self.only_lab = first is not None and _is_lab(first.incident)
        """Whether all that is served is one incident of the lab."""
        if self.live:
            self.tool_names.remove("grade")
            self._open_live(self.live, None).close()
        if not self.fixed and (settings.rubric or settings.record):
            self._open(self.choices[0].reference, None).close()

    def choose(self, name: str) -> CatalogueEntry:
        """The choice called `name`, in any letter case, or a `ToolError` with the nearest names."""
        for choice in self.choices:
            if choice.name.casefold() == name.strip().casefold():
                return choice
        for choice in self.choices:
            # Earlier releases listed a snapshot under its file's name.
            if Path(choice.reference).name.casefold() == f"{name.strip()}.duckdb".casefold():
                return choice
        similar = nearest(name, (choice.name for choice in self.choices))
        hint = f" The nearest names: {', '.join(similar)}." if similar else ""
        raise ToolError(f"No incident has that name.{hint} list_incidents gives them all.")

    def in_lab(self, name: str | None) -> bool:
        """Whether a caller's choice is one of the lab's incidents."""
        return self.only_lab if self.fixed or name is None else self.choose(name).in_lab

    @asynccontextmanager
    async def opener(
        self, name: str | None, seed: int | None, scope: "LiveScope | None", wait: CallWait
    ) -> AsyncIterator[Callable[[], Episode]]:
        """Checks a caller's choice, waits if it has to be drawn, and yields the work of opening it, for a thread."""
        path = self._lab_file
        if not self.fixed and name is not None and self.in_lab(name):
            path = catalogue.lab_file(self.choose(name).reference)
        if path is None:
            yield self._plain_opener(name, seed, scope)
            return
        seed = seed if self.takes_seed and seed is not None else self._settings.seed
        async with self._lab.ready(LabRequest(path, seed), wait) as open_incident:
            yield partial(_for_caller, lambda: self._episode_on(open_incident()))

    def close(self) -> None:
        """Frees the first episode, if nobody came for it, the draws and the connections to live sources."""
        self.stop_draws()
        if self.live:
            self.live.close()
        while self._ready:
            self._ready.pop().close()

    def stop_draws(self) -> None:
        """Ends the draws of lab incidents, for good."""
        self._lab.close()

    def _plain_opener(
        self, name: str | None, seed: int | None, scope: "LiveScope | None"
    ) -> Callable[[], Episode]:
        if self.live:
            return partial(self._open_live, self.live, scope)
        if self._settings.incident is not None:
            return partial(self._open_fixed, self._settings.incident, seed if self.takes_seed else None)
        if name is None:
            raise ToolError("incident is required. list_incidents gives the names.")
        choice = self.choose(name)
        seed = self._settings.seed if seed is None else seed
        return partial(self._open_for_caller, choice.reference, seed)

    def _first_episode(self) -> Episode | None:
        """An episode on the one incident. For a lab incident it is a closed stand-in, and the draw has begun."""
        incident, seed = self._settings.incident, self._settings.seed
        if self._lab_file is None:
            return None if incident is None else self._open(incident, seed)
        with self._episode_on(lab_stand_in(self._lab_file)) as stand_in:
            self._lab.prepare(LabRequest(self._lab_file, seed))
        return stand_in

    def _episode_on(self, incident: Incident) -> Episode:
        settings = self._settings
        try:
            return Episode(incident, exam=settings.exam, rubric=settings.rubric, record=settings.record)
        except BaseException:
            incident.close()
            raise

    def _open_live(self, live: "LiveSources", scope: "LiveScope | None") -> Episode:
        incident = live.open(scope)
        try:
            return Episode(incident, record=self._settings.record)
        except BaseException:
            incident.close()
            raise

    def _open_fixed(self, incident: str, seed: int | None) -> Episode:
        if seed is not None:
            return self._open_for_caller(incident, seed)
        try:
            return self._ready.pop()
        except IndexError:
            return self._open_for_caller(incident, self._settings.seed)

    def _open_for_caller(self, reference: str, seed: int | None) -> Episode:
        return _for_caller(partial(self._open, reference, seed))

    def _open(self, reference: str, seed: int | None) -> Episode:
        settings = self._settings
        return catalogue.open_episode(
            reference, seed, exam=settings.exam, rubric=settings.rubric, record=settings.record
        )


def _is_lab(incident: Incident) -> bool:
    """Whether it has proven faults in a running system. An export of one has the faults alone."""
    return bool(incident.key and incident.key.faults and incident.capabilities.executes_actions)


def _for_caller(open_episode: Callable[[], Episode]) -> Episode:
    try:
        return open_episode()
    except RcaError as error:
        # The cause names the incident's file, and the file's name may be the answer.
        logger.error("an episode could not be opened: %s", error)
        raise ToolError(NOT_OPENED) from error


def _live_sources(settings: Settings) -> "LiveSources | None":
    if settings.sources is None:
        return None
    # The sources and the importers are slow to import, and other servers don't need them.
    from rca_mcp.live import LiveSources

    return LiveSources(settings.sources, timedelta(hours=settings.max_lookback_hours), settings.keep)


def _choices(offers: tuple[str, ...]) -> list[CatalogueEntry]:
    choices = catalogue.entries()
    for offer in offers:
        for entry in _offered(offer):
            if any(entry.name.casefold() == other.name.casefold() for other in choices):
                raise InputError(f"--offer {offer}: another incident is called {entry.name}; rename one")
            choices.append(entry)
    return choices


def _offered(offer: str) -> list[CatalogueEntry]:
    """A data set's scenarios are numbered, because their own names tell what went wrong."""
    entries = catalogue.suite(offer)
    if entries[0].frozen_seeds:
        raise InputError(f"--offer {offer}: a frozen set is for eval; offer its incidents by their own paths")
    if any(entry.neutral_name for entry in entries):
        return sorted(map(_under_neutral_name, entries), key=lambda entry: (len(entry.name), entry.name))
    if len(entries) == 1:
        return entries
    return [
        replace(entry, name=f"{entry.suite}_{number:02}") if entry.suite and not entry.seeded else entry
        for number, entry in enumerate(entries, 1)
    ]


def _under_neutral_name(entry: CatalogueEntry) -> CatalogueEntry:
    return replace(entry, name=entry.neutral_name, description="") if entry.neutral_name else entry
