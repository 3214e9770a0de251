import pytest

from rca_mcp.episode import Episode
from rca_mcp.incident import Incident
from tests.shop import shop


@pytest.fixture(scope="session")
def call():
    """Calls a tool on the shop, which has no answer key and so no limit on steps."""
    with Episode(Incident("shop", shop())) as episode:
        yield episode.call
