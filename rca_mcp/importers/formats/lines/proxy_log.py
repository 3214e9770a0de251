"""Request logs in a layout of their own: AWS's load balancers and S3, Envoy, HAProxy, Squid, uWSGI and Gin."""

import re
from typing import Any

from rca_mcp.importers.levels import level_of_status
from rca_mcp.importers.reading import Reading
from rca_mcp.snapshot.rows import LogRow

NAME = "access log"
START = re.compile(r"\[|a+0? 0|0000-00-00A|0{10}\.|[a0]{11}|[a0]+ |[-a0.]*:|[-a0.]{11}")

_REQUEST = r'"(?P<request>(?P<method>[^\s"]+) (?P<path>[^\s"]+)[^"]*)"'
_AWS = re.compile(
    r"(?:(?:https?|h2|grpcs|wss?) )?(?P<time>\d{4}-\S+Z) (?P<load_balancer>\S+) (?P<client>\S+) (?P<upstream>\S+) "
    r"(?P<request_processing_s>[-\d.]+) (?P<target_processing_s>[-\d.]+) (?P<response_processing_s>[-\d.]+) "
    rf"(?P<status>\d+|-) (?P<upstream_status>\d+|-) (?P<bytes_received>\d+) (?P<bytes>\d+) {_REQUEST}"
    r'(?: "(?P<user_agent>[^"]*)")?(?P<extra>.*)'
)
_ENVOY = re.compile(
    rf"\[(?P<time>\d{{4}}-[^\]]+)\] {_REQUEST} (?P<status>\d{{1,3}}) (?P<flags>-|[A-Z][A-Za-z,]*) "
    r'(?:(?P<details>[^\s"]+) (?P<termination>[^\s"]+) )?(?:"(?P<transport_failure>[^"]*)" )?'
    r"(?P<bytes_received>\d+) (?P<bytes>\d+) (?P<duration_ms>\d+) (?P<upstream_ms>\d+|-) "
    r'"(?P<client>[^"]*)" "(?P<user_agent>[^"]*)" "(?P<request_id>[^"]*)" "(?P<authority>[^"]*)" '
    r'"(?P<upstream>[^"]*)"(?P<extra>.*)'
)
_HAPROXY = re.compile(
    r"(?P<client>\S+:\d+) \[(?P<time>[^\]]+)\] (?P<frontend>\S+) (?P<upstream>\S+) "
    r"(?P<waits_ms>(?:-?\d+/){3}-?\d+)/\+?(?P<duration_ms>\d+) (?P<status>-?\d+) \+?(?P<bytes>\d+) \S+ \S+ "
    rf"(?P<flags>\S{{4}}) (?P<extra>.*?){_REQUEST}$"
)
_GIN = re.compile(
    r"\[GIN\] (?P<time>\S+ - \S+) \| +(?P<status>\d{3}) +\| +(?P<latency>\S+) +\| +(?P<client>\S+) +\| +"
    r'(?P<request>(?P<method>[A-Z]+) +"?(?P<path>[^\s"]+)"?)(?P<extra>.*)'
)
_S3 = re.compile(
    r"\w+ (?P<bucket>\S+) \[(?P<time>[^\]]+)\] (?P<client>\S+) (?P<user>\S+) (?P<request_id>\S+) (?P<operation>\S+) "
    rf"\S+ {_REQUEST} (?P<status>\d{{3}}) (?P<flags>\S+) (?P<bytes>\S+) \S+ (?P<duration_ms>\S+) (?P<extra>.*)"
)
_SQUID = re.compile(
    r"(?P<time>\d{10}\.\d{3}) +(?P<duration_ms>\d+) (?P<client>\S+) (?P<flags>[A-Z_]+)/(?P<status>\d{3}) "
    r"(?P<bytes>\d+) (?P<request>(?P<method>\S+) (?P<path>\S+))(?P<extra>.*)"
)
_UWSGI = re.compile(
    r"\[pid: (?P<pid>\d+)\|[^\]]*\] (?P<client>\S+) \([^)]*\) \{[^}]*\} \[(?P<time>[^\]]+)\] "
    r"(?P<request>(?P<method>\S+) (?P<path>\S+)) => generated (?P<bytes>\d+) bytes in (?P<duration_ms>\d+) msecs"
    r"[^(]*(?:\(\) )?\(HTTP/\S+ (?P<status>\d{3})\)"
)
_HAPROXY_TCP = re.compile(
    r"(?P<client>\S+:\d+) \[(?P<time>[^\]]+)\] (?P<frontend>\S+) (?P<upstream>\S+) (?P<waits_ms>-?\d+/-?\d+)/\+?"
    r"(?P<duration_ms>\d+) \+?(?P<bytes>\d+) (?P<flags>\S\S) (?P<extra>.*)"
)
LINES = (_AWS, _ENVOY, _HAPROXY, _GIN, _S3, _SQUID, _UWSGI, _HAPROXY_TCP)
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")


def parse(line: str, reading: Reading) -> LogRow | None:
    if "/" not in line:
        return None
    if '"' in line:
        found = (
            _AWS.match(line)
            or _ENVOY.match(line)
            or _HAPROXY.match(line)
            or _GIN.match(line)
            or _S3.match(line)
        )
    else:
        found = _SQUID.match(line) or _UWSGI.match(line) or _HAPROXY_TCP.match(line)
    if not found or (ts := reading.times.read(found["time"])) is None:
        return None
    parts = {
        name: text.strip() for name, text in found.groupdict("").items() if name not in ("time", "request")
    }
    attributes = {name: _typed(text) for name, text in parts.items() if text.strip("-")}
    flags = f" {attributes['flags']}" if "flags" in attributes else ""
    if found.re is _HAPROXY_TCP:
        return LogRow(
            ts, None, "warn" if flags else "info", f"TCP {found['upstream']}{flags}", None, attributes
        )
    # With no status, or one of 0 or -1, the request got no answer at all.
    status = attributes.get("status", 0)
    request = found["request"] if "HTTP/" in found["request"] else f"{found['method']} {found['path']}"
    message = f'"{request}" {status}' if "HTTP/" in request else f"{request} status={status}"
    return LogRow(
        ts, None, level_of_status(status) if status > 0 else "warn", message + flags, None, attributes
    )


def _typed(text: str) -> Any:
    number = _NUMBER.fullmatch(text)
    return text if not number else float(text) if number[1] else int(text)
