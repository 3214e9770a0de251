"""Filling `calls`: for each span that calls something, the node that it calls."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from duckdb import DuckDBPyConnection

from rca_mcp.snapshot import span_attributes as keys
from rca_mcp.snapshot.derived.peers import CallTarget, KnownServices, Peer, resolve_peers

_READ = keys.AttributeColumns(
    *(keys.KIND, keys.PEER_SERVICE, keys.DB_SYSTEM, keys.DB_NAME, keys.MESSAGING_SYSTEM, keys.RPC_SYSTEM),
    *(keys.RPC_SERVICE, keys.URL, keys.REMOTE_HOST, keys.REMOTE_PORT, keys.LOCAL_HOST, keys.LOCAL_PORT),
    *(keys.HOST_HEADER, keys.POD_IP, keys.MESSAGING_OPERATION),
)
_TARGET = "service, peer_service, db_system, db_name, messaging_system, rpc_system, rpc_service, address, answered_by"
_MOST_LISTED = 10

ALL_SPANS = "(SELECT rowid AS id, * FROM spans)"


@dataclass(frozen=True)
class CalledNode:
    """What spans say about a node that is called."""

    kind: str | None
    attributes: dict[str, object]


def find_calls(
    connection: DuckDBPyConnection, names: set[str], spans: str = ALL_SPANS
) -> dict[str, CalledNode]:
    """Rewrites `calls`, given the `names` of the known services. Returns the called nodes that have a kind.

    `spans` is SQL for whole traces, with the columns of `ALL_SPANS`. The calls of other traces are kept.
    """
    _read_spans(connection, spans)
    rows = connection.execute("SELECT * FROM call_targets ORDER BY target").fetchall()
    targets = {CallTarget(*fields): target for target, *fields in rows}
    # Datadog files the calls to a store under a service that it names after the store.
    stores = _services_of_only_store_calls(connection) if spans == ALL_SPANS else set()
    traced = {name for (name,) in connection.execute("SELECT DISTINCT service FROM spans").fetchall()}
    known = KnownServices(names, traced - stores, _addresses(connection) if targets else [])
    peers = resolve_peers([target for target in targets if target.caller not in stores], known)
    peers |= {one: Peer(one.caller, one.store_kind) for one in targets if one.caller in stores}
    callees = {
        "target": np.array([targets[target] for target in peers], dtype="int64"),
        "callee": np.array([peer.name for peer in peers.values()], dtype=object),
    }
    connection.register("callees", callees)
    replaced = "true" if spans == ALL_SPANS else f"trace_id IN (SELECT trace_id FROM {spans})"
    connection.execute(
        f"""
        DELETE FROM calls WHERE {replaced};
        INSERT INTO calls (trace_id, span_id, caller, callee)
        -- A consumer depends on its broker, but the time and errors of its work on a message are its own.
        SELECT trace_id, if(is_processing, NULL, span_id), service, callee
        FROM calling_spans JOIN callees USING (target)
        WHERE callee::VARCHAR <> service ORDER BY id;
        DROP TABLE span_facts; DROP TABLE calling_spans; DROP TABLE call_targets;
        """
    )
    connection.unregister("callees")
    return _nodes(peers)


def _read_spans(connection: DuckDBPyConnection, spans: str) -> None:
    """Makes the temporary tables. `call_targets` has one row for all the spans that describe their peer alike."""
    first = _READ.first
    connection.execute(
        f"""
        CREATE TEMP TABLE span_facts AS
        SELECT id, trace_id, span_id, service, {_READ.kind} AS span_kind, {first(keys.PEER_SERVICE)} AS peer_service,
               {first(keys.DB_SYSTEM)} AS db_system, {first(keys.DB_NAME)} AS db_name,
               {first(keys.MESSAGING_SYSTEM)} AS messaging_system, {first(keys.RPC_SYSTEM)} AS rpc_system,
               {first(keys.RPC_SERVICE)} AS rpc_service, {first(keys.POD_IP)} AS pod_ip,
               span_kind = 'consumer' AND {first(keys.MESSAGING_OPERATION)} = 'process' AS is_processing,
               CASE WHEN span_kind = 'server'
                    THEN coalesce({_READ.address(keys.LOCAL_HOST, keys.LOCAL_PORT)}, {first(keys.HOST_HEADER)})
                    -- With no kind, a URL may as well be that of the request being served.
                    WHEN span_kind <> 'internal' OR coalesce(peer_service, db_system, messaging_system) IS NOT NULL
                    THEN {_READ.remote_address} END AS address
        FROM (
            SELECT id, trace_id, span_id, service, {_READ.extracted} AS found
            FROM {spans} WHERE attributes <> '{{}}' AND service IS NOT NULL
        );

        CREATE TEMP TABLE calling_spans AS
        WITH children AS (
            SELECT trace_id, parent_id AS span_id, min(service) AS lowest, max(service) AS highest
            FROM {spans} WHERE parent_id IS NOT NULL GROUP BY ALL
        )
        SELECT span_facts.*, if(lowest = highest AND lowest <> service, lowest, NULL) AS answered_by,
               dense_rank() OVER (ORDER BY {_TARGET}) AS target
        FROM span_facts LEFT JOIN children USING (trace_id, span_id)
        WHERE CASE span_kind
            WHEN 'client' THEN true
            WHEN 'producer' THEN true
            WHEN 'server' THEN false
            WHEN 'consumer' THEN messaging_system IS NOT NULL
            ELSE children.span_id IS NULL AND coalesce(peer_service, db_system, messaging_system) IS NOT NULL
        END;

        CREATE TEMP TABLE call_targets AS SELECT target, {_TARGET}, count(*) FROM calling_spans GROUP BY ALL;
        """
    )


def _services_of_only_store_calls(connection: DuckDBPyConnection) -> set[str]:
    found = connection.execute(
        """
        SELECT spans.service FROM spans LEFT JOIN calling_spans ON id = spans.rowid
        GROUP BY ALL HAVING bool_and(db_system IS NOT NULL AND parent_id IS NOT NULL)
        """
    ).fetchall()
    return {service for (service,) in found}


def _addresses(connection: DuckDBPyConnection) -> list[list[tuple[str, str]]]:
    """Where services are reached, by their server spans, their pods' addresses and Prometheus's labels."""
    queries = (
        "SELECT DISTINCT address, service FROM span_facts WHERE span_kind = 'server' AND address IS NOT NULL",
        "SELECT DISTINCT pod_ip, service FROM span_facts WHERE pod_ip IS NOT NULL",
        # An exporter names the server that it watches in `server` or `addr`.
        """
        SELECT DISTINCT address, service FROM (
            SELECT service, unnest(json_extract_string(labels, ['instance', 'server', 'addr'])) AS address
            FROM (SELECT DISTINCT service, labels FROM metrics WHERE service IS NOT NULL)
        ) WHERE address LIKE '%:%'
        """,
    )
    return [connection.execute(query).fetchall() for query in queries]


def _nodes(peers: dict[CallTarget, Peer]) -> dict[str, CalledNode]:
    kinds: dict[str, str] = {}
    facts: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for target, peer in peers.items():
        if peer.kind:
            kinds.setdefault(peer.name, peer.kind)
            stated = {"system": target.product, "address": target.address, "database": target.db_name}
            for key, value in stated.items():
                facts[peer.name][key].update([value] if value else [])
    return {
        name: CalledNode(
            kind,
            {key: ", ".join(sorted(values)[:_MOST_LISTED]) for key, values in facts[name].items() if values},
        )
        for name, kind in kinds.items()
    }
