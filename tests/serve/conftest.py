import pytest

from rca_mcp.serve.settings import Settings
from tests.serve.running import INCIDENT, serving


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def one_incident():
    """A server that was given --incident."""
    with serving(Settings(incident=INCIDENT)) as server:
        yield server


@pytest.fixture(scope="module")
def whole_catalogue():
    """A server that wasn't."""
    with serving(Settings()) as server:
        yield server
