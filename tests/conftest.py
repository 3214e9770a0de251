import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, beside the checkout. CI sets RCA_REQUIRE_DATA, so that it can't skip them."""
    if not SHARED_DATA.is_dir():
        reason = "the public data sets are not in ../shared/data"
        if os.environ.get("RCA_REQUIRE_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def lab_cache(tmp_path_factory):
    """One temporary cache of lab incidents for the whole run, which its workers and subprocesses share."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "RCA_MCP_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "lab")
        )
        yield
