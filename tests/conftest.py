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
