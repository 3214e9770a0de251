"""Finding when a service began to run a new version, from the versions that its telemetry states."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import log
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from rca_mcp.snapshot.patterns import sql_literal
from rca_mcp.snapshot.span_attributes import AttributeColumns

_VERSION_KEYS = (
    *(
        "service.version",
        "service_version",
        "resource.service.version",
        "resource.attributes.service.version",
    ),
    *("dd.version", "serviceContext.version", "app.kubernetes.io/version", "app_kubernetes_io_version"),
    *("kubernetes.labels.app.kubernetes.io/version", "kubernetes.labels.app_kubernetes_io/version"),
    *("vcs.ref.head.revision", "git.commit.sha", "git_sha", "git_commit", "container.image.tag"),
)
_AMBIGUOUS_KEYS = ("version", "app_version", "app.version", "release", "revision", "commit")
"""Except on a `build_info` metric, these may as well describe a client, an API or a document."""
_IMAGE_KEYS = (
    *("image", "container_image", "container.image.name", "kubernetes.container_image"),
    *("kubernetes.container.image", "image_name"),
)
_KEYS = (*_VERSION_KEYS, *_AMBIGUOUS_KEYS, *_IMAGE_KEYS)
_KEY_ENDS = '(ersion|sha|commit|tag|release|revision|image|image.name)":'
_BUILD_INFO = re.compile(r"(?:build|app|application|version)[._]info$")
_IMAGE = re.compile(r"(?:.*/)?([^/:@]+):(\w[\w.+-]*)(?:@.*)?")
_BUCKET_SECONDS = 15
_MOST_VERSIONS = 50
"""A field with more values than this in one service holds something else."""
_LEAST_EVIDENCE = 6.0
"""A version was absent, and not just rare, if chance would hide it so long with a probability under e^-6."""


@dataclass(frozen=True)
class VersionStart:
    """The first sight of `version` in a service that ran `previous` until then."""

    service: str
    version: str
    previous: str
    ts: datetime
    source: str
    """Where it was seen, such as `service.version in spans`."""


@dataclass(frozen=True)
class SeenVersions:
    """All that the telemetry says about versions."""

    starts: list[VersionStart]
    """In order of time. Several sources may tell of one deploy."""
    by_service: dict[str, set[str]]
    until: datetime
    """The last time that any service stated a version."""
    sightings: dict[str, list["VersionSighting"]]
    """By service, from all its sources."""


class VersionSighting(NamedTuple):
    """A short stretch of time in which a version was seen."""

    first: datetime
    last: datetime
    version: str
    times: int


class _Source(NamedTuple):
    service: str
    description: str
    is_sampled_regularly: bool
    is_ambiguous: bool


def read_versions(connection: DuckDBPyConnection, only: str | None = None) -> SeenVersions:
    """The versions in spans, logs and metric labels. The first that a service is seen to run has no start.

    `only` names the one service to read them of.
    """
    sightings: dict[_Source, list[VersionSighting]] = defaultdict(list)
    for table in ("spans", "logs", "metrics"):
        for service, metric, key, value, first, last, times in _rows(connection, table, only):
            is_build_info = bool(_BUILD_INFO.search(metric))
            if "exporter" in metric or (
                metric.endswith("_info") and key in _AMBIGUOUS_KEYS and not is_build_info
            ):
                continue  # The version of an exporter, or of a runtime such as `go_info`.
            description = f"{key} in {metric if is_build_info else table}"
            if key in _IMAGE_KEYS:
                if not (image := _IMAGE.fullmatch(value)):
                    continue
                description, value = f"the tag of the image {image[1]} in {table}", image[2]
            source = _Source(
                service, description, table == "metrics", key in _AMBIGUOUS_KEYS and not is_build_info
            )
            sightings[source].append(VersionSighting(first, last, value, times))
    by_service: dict[str, set[str]] = defaultdict(set)
    of_service: dict[str, list[VersionSighting]] = defaultdict(list)
    for source, seen in sightings.items():
        of_service[source.service] += seen
        by_service[source.service].update(one.version for one in seen)
    starts = [start for source, seen in sightings.items() for start in _starts(source, sorted(seen))]
    until = max((one.last for seen in sightings.values() for one in seen), default=datetime.min)
    return SeenVersions(
        sorted(starts, key=lambda one: (one.ts, one.service, one.source)), by_service, until, of_service
    )


def _rows(
    connection: DuckDBPyConnection, table: str, only: str | None
) -> list[tuple[str, str, str, str, datetime, datetime, int]]:
    """For each service, metric, key, value and short stretch of time: the first and last sight, and how many."""
    column = "labels" if table == "metrics" else "attributes"
    has_key = f"regexp_matches({column}, $key_ends)"
    if table == "metrics":
        # Searching the labels of every sample is slow, and few metrics have a version.
        named = connection.execute(
            f"""
            SELECT DISTINCT coalesce(metric, '')
            FROM (SELECT metric, any_value(labels) AS labels FROM metrics GROUP BY metric, hash(labels))
            WHERE {has_key}
            """,
            {"key_ends": _KEY_ENDS},
        ).fetchall()
        if not named:
            return []
        has_key = (
            f"coalesce(metric, '') IN ({', '.join(sql_literal(name) for (name,) in named)}) AND {has_key}"
        )
    whose = "IS NOT NULL" if only is None else f"= {sql_literal(only)}"
    is_stated = f"ts IS NOT NULL AND service {whose} AND {has_key}"
    records = f"""
        SELECT service, '' AS metric, attributes, ts AS first, ts AS last, 1 AS times FROM {table} WHERE {is_stated}
    """
    if table == "metrics":
        # Only an info metric is a source of its own. All the others of a service count as one.
        records = f"""
            SELECT service, if(metric LIKE '%info', metric, '') AS metric, labels, min(ts) AS first,
                   max(ts) AS last, count(*) AS times
            FROM metrics WHERE {is_stated} GROUP BY service, 2, labels, epoch(ts)::BIGINT // {_BUCKET_SECONDS}
        """
    return connection.execute(
        f"""
        WITH stated AS (
            SELECT service, metric, {AttributeColumns(_KEYS, column=column).extracted} AS found,
                   min(first) AS first, max(last) AS last, sum(times) AS times
            FROM ({records}) records
            GROUP BY service, metric, found, epoch(records.first)::BIGINT // {_BUCKET_SECONDS}
        )
        SELECT service, metric, key, value, first, last, times::BIGINT
        FROM (SELECT *, unnest($keys::VARCHAR[]) AS key, unnest(found) AS value FROM stated)
        WHERE value NOT IN ('', 'unknown')
        QUALIFY count(DISTINCT value) OVER (PARTITION BY service, metric, key) <= {_MOST_VERSIONS}
        """,
        {"keys": list(_KEYS), "key_ends": _KEY_ENDS},
    ).fetchall()


def _starts(source: _Source, seen: Sequence[VersionSighting]) -> Iterator[VersionStart]:
    """Each time that a version appears, for the first time or again as in a rollback, after others ran without it."""
    latest: dict[str, int] = {}
    for index, sighting in enumerate(seen):
        since = latest.get(sighting.version)
        latest[sighting.version] = index
        without = [
            one
            for one in seen[0 if since is None else since + 1 : index]
            if one.last < sighting.first or (since is None and one.first < sighting.first)
        ]
        is_back_soon = since is not None and sighting.first - seen[since].last < timedelta(
            seconds=3 * _BUCKET_SECONDS
        )
        if without and not is_back_soon and _is_start(source, without, seen[index:], is_first=since is None):
            previous = max(without, key=lambda one: one.last).version
            yield VersionStart(source.service, sighting.version, previous, sighting.first, source.description)


def _is_start(
    source: _Source, without: Sequence[VersionSighting], onward: Sequence[VersionSighting], is_first: bool
) -> bool:
    """`without` are the sightings while the version was absent, and `onward` begins with its own."""
    version, earlier = onward[0].version, {one.version for one in without}
    end = max(index for index, one in enumerate(onward) if one.version == version) + 1
    own, every = (
        sum(one.times for one in onward if one.version == version),
        sum(one.times for one in onward[:end]),
    )
    evidence = (own - 1) * log(1 + sum(one.times for one in without) / every)
    # Each gap between two sightings is another chance to be misled.
    was_absent = evidence >= _LEAST_EVIDENCE * (1 if is_first else 2)
    was_absent |= source.is_sampled_regularly and (is_first or len({one.first for one in without}) > 2)
    took_over = not any(one.version in earlier for one in onward[end // 2 : end])
    if source.is_ambiguous:
        return was_absent and took_over and not (version.isdigit() and len(version) < 3)
    # A service may state its version only when it starts, so that each is seen just once.
    return was_absent or (is_first and not any(one.version in earlier for one in onward))
