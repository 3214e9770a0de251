"""The baseline: a server on the same SDK with one tool that does nothing."""

from mcp.server import MCPServer

server = MCPServer("bare", log_level="WARNING")


@server.tool()
def nothing() -> str:
    return ""


if __name__ == "__main__":
    server.run()
