"""OpenEnv: reset, step and state over REST and WebSocket, in the shapes that existing clients send."""

from starlette.routing import BaseRoute

from rca_mcp.serve.openenv.description import description_routes
from rca_mcp.serve.openenv.environment import Environment
from rca_mcp.serve.openenv.rest import RestApi
from rca_mcp.serve.openenv.websocket import websocket_route
from rca_mcp.serve.registry import Registry


def routes(registry: Registry) -> list[BaseRoute]:
    """Every OpenEnv route, on the episodes of `registry`."""
    environment = Environment(registry)
    played = RestApi(environment).routes()
    return [*played, *description_routes(played), websocket_route(environment)]
