"""Every network route, on one registry and behind the guards."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.middleware import Middleware

from rca_mcp.serve import console, openenv
from rca_mcp.serve.guards import Guards
from rca_mcp.serve.mcp_routes import Sse, StreamableHttp
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.settings import Access


def create_app(registry: Registry, access: Access) -> Starlette:
    """The ASGI app. Whoever runs it closes `registry` afterwards."""
    streamable = StreamableHttp(registry)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with registry.sweeping(), streamable.running():
            yield

    routes = [
        *streamable.routes(),
        *Sse(registry).routes(),
        *openenv.routes(registry),
        *console.routes(registry),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guards, access)], lifespan=lifespan)
