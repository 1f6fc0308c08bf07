import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent

# Test workers share the cores, and thread pools only slow tables this small.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
threadpool_limits(1)


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data, which is not part of the project."""
    folder = Path(os.environ.get("FOLDWISE_REFERENCE", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        reason = "needs the reference data; set FOLDWISE_REFERENCE to its folder"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture
def tmp_path(tmp_path):
    """A study counts the openings of those beside it, so no test's folder may sit beside another's."""
    (tmp_path / "own").mkdir()
    return tmp_path / "own"


@pytest.fixture(scope="session")
def root():
    return ROOT
