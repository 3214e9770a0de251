"""Real servers for tests: on a loopback port, in a thread, and reached through the SDK's own client."""

import threading
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass

import httpx2
from mcp import Client
from mcp.client.sse import sse_client

from rca_mcp.serve.network import listen, url_of, web_server
from rca_mcp.serve.protocol import mcp_server
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.settings import Access, Settings

INCIDENT = "easy_disk_full"
WAIT_SECONDS = 60
ANY_PORT = Access(port=0)


@dataclass(frozen=True)
class Running:
    url: str
    registry: Registry
    http: httpx2.Client

    def client(self, transport="http", mode="auto"):
        """`auto` is 2026-07-28, and `legacy` the protocols with a handshake."""
        return Client(sse_client(f"{self.url}/sse") if transport == "sse" else f"{self.url}/mcp", mode=mode)


@contextmanager
def serving(settings, access=ANY_PORT):
    """It listens on loopback whatever `access.host` says, which only the guards go by."""
    with listen(ANY_PORT) as listener, closing(Registry(settings)) as registry:
        server, url = web_server(registry, access), url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx2.Client(base_url=url, trust_env=False, timeout=WAIT_SECONDS, verify=False) as http:
                http.get("/health")
                yield Running(url, registry, http)
        finally:
            server.should_exit = True
            thread.join(WAIT_SECONDS)


@asynccontextmanager
async def in_memory(mode="auto", **settings):
    """A client on a server of its own."""
    with closing(Registry(Settings(**settings))) as registry:
        async with Client(mcp_server(registry), mode=mode) as client:
            yield client


async def data(client, tool, **arguments):
    """The structured result of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def refusal(client, tool, **arguments):
    """The text of a call that must be refused."""
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content[0].text
    return result.content[0].text
