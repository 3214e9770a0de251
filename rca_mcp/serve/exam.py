"""Serves an episode that is already open to one program, as `serve --exam` would. `eval` uses it."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rca_mcp.episode import Episode
from rca_mcp.errors import RcaError
from rca_mcp.evals.command_agent import SERVER_NAME, ExamServer
from rca_mcp.serve.guidance import Guidance
from rca_mcp.serve.network import listen, url_of, web_server
from rca_mcp.serve.offered import OfferedIncidents
from rca_mcp.serve.registry import Registry
from rca_mcp.serve.settings import Access, Settings

_SETTINGS = Settings(incident="exam", exam=True)
_POLL_SECONDS = 0.005


class _OpenEpisode(OfferedIncidents):
    """Offers one episode that somebody else has opened, and will close."""

    def __init__(self, episode: Episode) -> None:
        self._episode = episode
        super().__init__(_SETTINGS)

    def _open(self, reference: str, seed: int | None) -> Episode:
        return self._episode


@contextmanager
def serving_exam(episode: Episode) -> Iterator[ExamServer]:
    """Serves `episode` from a thread, on a free port of loopback and with a new token. It is left open."""
    token = secrets.token_hex()
    access, registry = Access(port=0, token=token), Registry(_SETTINGS, _OpenEpisode(episode))
    server = web_server(registry, access)
    task = f"{Guidance(registry).instructions}\nThe tools are those of the MCP server {SERVER_NAME}."
    with listen(access) as listener:
        url = f"{url_of(listener)}/mcp"
        thread = threading.Thread(target=server.run, args=([listener],), name="exam server", daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise RcaError("the exam server did not start")
                time.sleep(_POLL_SECONDS)
            yield ExamServer(url, token, task)
        finally:
            server.should_exit = True
            thread.join()
