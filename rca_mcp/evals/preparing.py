"""Draws lab instances ahead of time into this machine's cache, on its own CPUs or on a Ray cluster's."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from rca_mcp import catalogue
from rca_mcp.catalogue import CatalogueEntry, Instance
from rca_mcp.domain.answer_key import AnswerKey
from rca_mcp.errors import InputError, RcaError
from rca_mcp.evals.cluster import ray_cluster
from rca_mcp.frozen_set import FrozenInstance
from rca_mcp.grading.formulas import load_rubric
from rca_mcp.lab.cache import cache_folder, cached, file_name
from rca_mcp.lab.draw import ProvenIncident, draw_lab_incident
from rca_mcp.lab.draw_processes import DrawProcesses
from rca_mcp.lab.spec import LabDefinition, read_lab_definition

_TRIES_ON_RAY = 3


@dataclass(frozen=True)
class PreparedInstance:
    """How the work on one instance ended."""

    entry: CatalogueEntry
    seed: int | None
    facts: FrozenInstance | None = None
    """What a manifest would say of it. None if it failed."""
    was_drawn: bool = False
    file: Path | None = None
    """Where the cache should now have it. None if it is not the lab's, or the cache is off."""
    error: str | None = None


@dataclass(frozen=True)
class _LabIncident:
    path: Path
    definition: LabDefinition


class _Drawer(Protocol):
    capacity: int

    def draw(self, path: Path, seed: int) -> ProvenIncident: ...

    def close(self) -> None: ...


def prepare(
    instances: Sequence[Instance], jobs: int | None, ray: str | None
) -> Generator[PreparedInstance, None, None]:
    """Yields each instance as it is done. Closing the iterator ends the draws; those that finished are kept.

    A bad YAML or survey raises before anything is drawn. An instance that isn't the lab's is only opened.
    """
    labs = {
        entry: _LabIncident(path, read_lab_definition(path))
        for entry in {entry for entry, _ in instances}
        if (path := catalogue.lab_file(entry.reference))
    }
    files = (_file(labs[entry], seed or 0) for entry, seed in instances if entry in labs)
    for lab in labs.values():
        file_name(lab.definition, 0)  # It reads the survey.
    needs_ray = ray is not None and not all(file and file.exists() for file in files)
    with ExitStack() as stack:
        drawer: _Drawer = DrawProcesses(jobs or 1)
        if ray is not None and needs_ray:
            drawer = _RayDraws(stack.enter_context(ray_cluster(ray, jobs)), jobs)
        threads = ThreadPoolExecutor(drawer.capacity)
        stack.callback(threads.shutdown)
        stack.callback(drawer.close)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        work = [threads.submit(_prepare, entry, seed, labs.get(entry), drawer) for entry, seed in instances]
        for done in as_completed(work):
            yield done.result()


def _file(lab: _LabIncident, seed: int) -> Path | None:
    return folder / file_name(lab.definition, seed) if (folder := cache_folder()) else None


def _prepare(
    entry: CatalogueEntry, seed: int | None, lab: _LabIncident | None, drawer: _Drawer
) -> PreparedInstance:
    try:
        if lab and seed is not None:
            return _prepare_lab(entry, seed, lab, drawer)
        with closing(catalogue.load_incident(entry.reference, seed)) as incident:
            facts = _facts(entry, seed, incident.key, incident.content_hash, incident.max_steps)
        return PreparedInstance(entry, seed, facts)
    except RcaError as error:
        return PreparedInstance(entry, seed, error=str(error))


def _prepare_lab(entry: CatalogueEntry, seed: int, lab: _LabIncident, drawer: _Drawer) -> PreparedInstance:
    was_drawn = False

    def draw() -> ProvenIncident:
        nonlocal was_drawn
        was_drawn = True
        return drawer.draw(lab.path, seed)

    proven = cached(lab.definition, seed, draw)
    facts = _facts(entry, seed, proven.key, proven.content_hash, lab.definition.spec.max_steps)
    return PreparedInstance(entry, seed, facts, was_drawn, _file(lab, seed))


def _facts(
    entry: CatalogueEntry,
    seed: int | None,
    key: AnswerKey | None,
    content_hash: str | None,
    steps: int | None,
) -> FrozenInstance:
    if key is None or content_hash is None:
        raise InputError("it has no answer key to grade against; put NAME.key.yaml beside it")
    rubric = load_rubric(key.rubric)
    return FrozenInstance(
        incident=entry.name,
        seed=seed,
        content_hash=content_hash,
        rubric=rubric.name,
        rubric_revision=rubric.revision,
        max_steps=steps,
    )


class _RayDraws:
    """Draws on a cluster, a CPU to each draw. The results come back here, so the nodes need no cache."""

    def __init__(self, ray: Any, jobs: int | None) -> None:
        self.capacity = jobs or max(1, int(ray.cluster_resources().get("CPU", 0)))
        options = {"num_cpus": 1, "max_retries": _TRIES_ON_RAY - 1, "scheduling_strategy": "SPREAD"}
        # A worker to each draw gives its memory back, as a process of `DrawProcesses` does.
        self._ray, self._draw = ray, ray.remote(max_calls=1, **options)(_draw_on_node)
        self._closed = False

    def draw(self, path: Path, seed: int) -> ProvenIncident:
        # A node has the built-in incidents wherever it has rca-mcp.
        reference = path.stem if catalogue.lab_file(path.stem) == path else str(path)
        running = self._draw.remote(reference, seed, file_name(read_lab_definition(path), seed))
        while not self._ray.wait([running], timeout=1)[0]:
            if self._closed:
                raise RcaError("the draw was stopped")
        try:
            answer: ProvenIncident | RcaError = self._ray.get(running)
        except self._ray.exceptions.RayError as error:
            last_line = str(error).strip().rpartition("\n")[2]
            raise RcaError(f"{type(error).__name__} on Ray: {last_line}") from error
        if isinstance(answer, RcaError):
            raise answer
        return answer

    def close(self) -> None:
        self._closed = True


def _draw_on_node(reference: str, seed: int, expected_name: str) -> ProvenIncident | RcaError:
    """Runs in Ray's worker. A file's name covers all that a draw depends on, so equal names mean equal draws."""
    try:
        if (path := catalogue.lab_file(reference)) is None:
            return RcaError(f"a node has no lab incident at {reference}; give every node the same files")
        definition = read_lab_definition(path)
        if file_name(definition, seed) != expected_name:
            return RcaError(
                "a node has another rca-mcp, Python, SQLite, DuckDB or incident than this machine"
            )
        return draw_lab_incident(definition, seed)
    except RcaError as error:
        return error
