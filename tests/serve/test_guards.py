"""Every request here goes to our own server on loopback; only its headers name other hosts."""

import socket
from urllib.parse import urlsplit

import pytest
from starlette.routing import WebSocketRoute
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from rca_mcp.serve.app import create_app
from rca_mcp.serve.guards import MAX_BODY_BYTES
from rca_mcp.serve.settings import Access, Settings
from tests.serve.running import ANY_PORT, WAIT_SECONDS, data, serving

TOKEN = "s3cret;token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(scope="module")
def exposed():
    access = Access(host="0.0.0.0", token=TOKEN, allowed_hosts=("https://RCA.example.com/",))
    with serving(Settings(), access) as server:
        yield server


def every_path(server):
    routes = create_app(server.registry, ANY_PORT).routes
    return [route.path for route in routes if not isinstance(route, WebSocketRoute)] + ["/no/such/route"]


def websocket(server, **options):
    return connect(f"{server.url.replace('http', 'ws')}/ws", proxy=None, **options)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"headers": {"Host": "rebound.example"}}, 421),
        ({"headers": {"Origin": "https://elsewhere.example"}}, 403),
        ({"content": b" " * (MAX_BODY_BYTES + 1)}, 413),
    ],
    ids=["host", "origin", "size"],
)
def test_every_route_checks(whole_catalogue, request_, status):
    paths = every_path(whole_catalogue)
    assert {"/mcp", "/sse", "/messages", "/step"} <= set(paths)
    assert {whole_catalogue.http.post(path, **request_).status_code for path in paths} == {status}


def test_a_body_of_undeclared_length_is_limited_too(whole_catalogue):
    chunks = (b" " * 65_536 for _ in range(MAX_BODY_BYTES // 65_536 + 1))
    assert whole_catalogue.http.post("/reset", content=chunks).status_code == 413


@pytest.mark.parametrize(
    ("host", "on_loopback", "beyond"),
    [
        ("LOCALHOST:1", 200, 200),
        ("[::1]:8000", 200, 200),
        ("192.0.2.7:8000", 421, 200),
        ("compose_service:8000", 421, 200),
        ("rca.example.com", 421, 200),
        ("localhost.rebound.example", 421, 421),
        ("127.0.0.1.rebound.example", 421, 421),
        ("rebound.example@localhost", 421, 421),
    ],
)
def test_which_hosts_are_ours(whole_catalogue, exposed, host, on_loopback, beyond):
    answers = [server.http.get("/health", headers={"Host": host}) for server in (whole_catalogue, exposed)]
    assert [answer.status_code for answer in answers] == [on_loopback, beyond]


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://localhost:6274", 200),
        ("https://rca.example.com", 200),
        ("http://192.0.2.7", 403),
        ("http://localhost.rebound.example", 403),
        ("null", 403),
    ],
)
def test_which_origins_are_trusted(exposed, origin, status):
    assert exposed.http.get("/health", headers={"Origin": origin}).status_code == status


def test_every_route_but_health_needs_the_token(exposed):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}):
        let_in = [
            path for path in every_path(exposed) if exposed.http.get(path, headers=headers).status_code != 401
        ]
        assert let_in == ["/health"]
    assert exposed.http.get("/tasks", headers=BEARER).status_code == 200


def test_a_browser_signs_in_once_and_its_cookie_serves_only_our_pages(exposed):
    assert exposed.http.get("/", params={"token": "wrong"}).status_code == 401
    try:
        signed_in = exposed.http.get("/", params={"token": TOKEN})
        assert (signed_in.status_code, signed_in.headers["location"]) == (303, "/")
        assert "HttpOnly" in signed_in.headers["set-cookie"]
        assert exposed.http.get("/tasks", headers={"Origin": exposed.url}).status_code == 200
        assert exposed.http.get("/tasks", headers={"Origin": "http://127.0.0.1:1"}).status_code == 401
    finally:
        exposed.http.cookies.clear()


def test_the_websocket_is_guarded_like_the_rest(exposed):
    for options, status in [
        ({}, 401),
        ({"additional_headers": BEARER, "origin": "https://elsewhere.example"}, 403),
    ]:
        with pytest.raises(InvalidStatus, match=str(status)), websocket(exposed, **options):
            pass
    with websocket(exposed, additional_headers=BEARER) as ws:
        ws.send('{"type": "state"}')
        assert "step_count" in ws.recv(WAIT_SECONDS)
        with pytest.raises(ConnectionClosed):
            ws.send(" " * (MAX_BODY_BYTES + 1))
            ws.recv(WAIT_SECONDS)


@pytest.mark.anyio
async def test_clients_that_vanish_or_send_garbage_harm_nobody_else(one_incident):
    address = urlsplit(one_incident.url)
    head = "Host: localhost\r\nContent-Type: application/json\r\nAccept: */*\r\n"
    half_sent = [
        b"\x00\xff not HTTP\r\n\r\n",
        f"GET /sse HTTP/1.1\r\n{head}\r\n".encode(),
        *(
            f"POST {path} HTTP/1.1\r\n{head}Content-Length: 99\r\n\r\n{{".encode()
            for path in ("/mcp", "/step")
        ),
    ]
    bodies = [
        b"",
        b"\xff\xfe",
        b"[" * 100_000,
        b'{"jsonrpc": "2.0", "id": [], "method": 1}',
        b'{"seed": NaN}',
        b"7",
    ]
    async with one_incident.client("http", "legacy") as bystander:
        await data(bystander, "check_changes")
        for request in half_sent:
            with socket.create_connection((address.hostname, address.port)) as raw:
                raw.sendall(request)
        for path in ("/mcp", "/messages/?session_id=0", "/step"):
            for body in bodies:
                answer = one_incident.http.post(
                    path, content=body, headers={"Content-Type": "application/json"}
                )
                assert 400 <= answer.status_code < 500, (path, body[:50])
        assert (await data(bystander, "get_status"))["step"] == 1
