"""The span attributes that have a meaning, under OpenTelemetry's old and new names, Zipkin's and Datadog's."""

import json
from collections.abc import Sequence

from rca_mcp.snapshot.patterns import sql_literal

ORIGINAL_NAME = "span.original_name"
"""Holds the name that a span came with, where ids were taken out of it."""

KIND = ("span.kind", "span_kind", "spanKind", "kind")
HTTP_STATUS = ("http.response.status_code", "http.status_code")
GRPC_STATUS = ("rpc.grpc.status_code", "grpc.status_code", "grpc.code")
PEER_SERVICE = ("service.peer.name", "peer.service")
DB_SYSTEM = ("db.system.name", "db.system", "db.type")
DB_NAME = ("db.namespace", "db.name", "db.instance")
MESSAGING_SYSTEM = ("messaging.system",)
MESSAGING_OPERATION = ("messaging.operation.type", "messaging.operation")
RPC_SYSTEM = ("rpc.system.name", "rpc.system")
RPC_SERVICE = ("rpc.service",)
URL = ("url.full", "http.url")
REMOTE_HOST = (
    *("server.address", "net.peer.name", "peer.hostname", "out.host", "network.destination.name"),
    *("network.peer.address", "net.sock.peer.addr", "net.peer.ip", "peer.ipv4", "peer.ipv6", "peer.address"),
)
REMOTE_PORT = (
    *("server.port", "net.peer.port", "peer.port", "out.port", "network.destination.port"),
    *("network.peer.port", "net.sock.peer.port"),
)
LOCAL_HOST = ("network.local.address", "net.sock.host.addr", "net.host.ip", "server.address", "net.host.name")
"""On a server span, the address at which it was reached."""
LOCAL_PORT = ("network.local.port", "net.sock.host.port", "net.host.port", "server.port")
HOST_HEADER = ("http.host",)
POD_IP = ("k8s.pod.ip",)


class AttributeColumns:
    """SQL that reads several attributes with one parse of the JSON.

    Select `extracted` under the name `found`; `first(KIND)` is then the first of those attributes that is set.
    """

    def __init__(self, *groups: Sequence[str], column: str = "attributes") -> None:
        self._keys = list(dict.fromkeys(key for group in groups for key in group))
        paths = ", ".join(sql_literal(f"$.{json.dumps(key)}") for key in self._keys)
        self.extracted = f"json_extract_string({column}, [{paths}])"

    def first(self, keys: Sequence[str]) -> str:
        """The text of the first of `keys` that is present and not empty."""
        values = ", ".join(f"nullif(found[{self._keys.index(key) + 1}], '')" for key in keys)
        return f"coalesce({values})"

    @property
    def kind(self) -> str:
        """`server`, `client`, `producer`, `consumer`, `internal` or NULL, from any spelling. It needs `KIND`."""
        return f"""
            CASE replace(lower({self.first(KIND)}), 'span_kind_', '')
                WHEN 'server' THEN 'server' WHEN '2' THEN 'server' WHEN 'client' THEN 'client' WHEN '3' THEN 'client'
                WHEN 'producer' THEN 'producer' WHEN '4' THEN 'producer' WHEN 'consumer' THEN 'consumer'
                WHEN '5' THEN 'consumer' WHEN 'internal' THEN 'internal' WHEN '1' THEN 'internal'
            END
        """

    @property
    def remote_address(self) -> str:
        """On a client span, `host:port` or else the host. It needs `URL`, `REMOTE_HOST` and `REMOTE_PORT`."""
        in_url = rf"nullif(regexp_extract({self.first(URL)}, '^[\w+.:-]+://(?:[^/?#]*@)?([^/?#]+)', 1), '')"
        return f"lower(coalesce({in_url}, {self.address(REMOTE_HOST, REMOTE_PORT)}))"

    def address(self, hosts: Sequence[str], ports: Sequence[str]) -> str:
        """`host:port`, or the host alone if no port is given or the host has one."""
        host, port = self.first(hosts), f"try_cast({self.first(ports)} AS INTEGER)"
        return f"""
            CASE WHEN {host} LIKE '%:%:%' AND {host} NOT LIKE '[%'
                 THEN '[' || {host} || ']' || coalesce(':' || {port}, '')
                 WHEN {host} LIKE '%:%' THEN {host}
                 ELSE {host} || coalesce(':' || {port}, '') END
        """
