import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from pipeline_assets.scaffold.init import make_home

pytest.register_assert_rewrite("pipeline_assets_tests.site")
from pipeline_assets_tests.site import Site  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in ("DAGSTER_HOME", "PIPELINE_HOME", "PIPELINE_MASK_KEY"):
    os.environ.pop(name, None)
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
gc.set_threshold(200_000, 20, 100)  # As in the command. It saves a tenth of the time.


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "home")


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """All four businesses, built from the sample files. Tests only read it."""
    site = Site(tmp_path_factory.mktemp("samples"))
    make_home(site.home, with_samples=True)
    for business in ("mill", "wind", "textile", "honey"):
        site.build(business, reports=True)
    return site
