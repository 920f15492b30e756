import os

import pytest

from pipeline_assets.fetch import fetcher, intake
from pipeline_assets_tests.fetch.servers import HOST, PASSWORD
from pipeline_assets_tests.fetch.shop import Shop


@pytest.fixture(scope="package", autouse=True)
def own_environment(tmp_path_factory):
    """No client finds the developer's keys, asks a cloud for any, or goes through a proxy."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "SSH_", "SSL_CERT", "RCLONE_"))]:
            patch.delenv(name)
        own = {"HOME": str(tmp_path_factory.mktemp("user")), "TILL_PASSWORD": PASSWORD}
        for name, value in (own | {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": HOST, "no_proxy": HOST}).items():
            patch.setenv(name, value)
        patch.setattr(fetcher, "BACKOFF_SECONDS", (0.01, 0.02, 0.04))
        yield


@pytest.fixture
def shop(site):
    return Shop(site)


@pytest.fixture
def downloads(monkeypatch):
    """Counts them. `downloads.at[n]` is called once the nth has its first bytes."""

    class Downloads:
        count, at = 0, dict[int, object]()

    paced = intake.paced

    def watched(chunks, seconds):
        Downloads.count += 1
        for chunk in paced(chunks, seconds):
            yield chunk
            Downloads.at.pop(Downloads.count, bool)()

    monkeypatch.setattr(intake, "paced", watched)
    return Downloads
