import os
import subprocess
from urllib.request import urlopen

import pytest

from pipeline_assets_tests.orchestration.serving import serving
from pipeline_assets_tests.site import BIN, REPOSITORY

pytestmark = pytest.mark.install


def uv(*arguments):
    subprocess.run([BIN / "uv", "--quiet", *arguments], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_builds_the_samples_and_serves_them(site, tmp_path, source):
    uv("venv", "--python", os.environ.get("INSTALL_PYTHON", BIN / "python"), tmp_path / "venv")
    uv("build", "--wheel", "--out-dir", tmp_path, REPOSITORY)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{REPOSITORY.as_uri()}"
    uv(
        "pip",
        "install",
        "--compile-bytecode",
        "--python",
        tmp_path / "venv",
        "-c",
        REPOSITORY / "requirements.txt",
        package,
    )

    site.commands = tmp_path / "venv" / BIN.name
    site.call("pipeline", "init", "--sample")
    site.call("pipeline", "new", "own", "--from", "materials/mill/mill1/mill1-day1.csv")
    site.call("pipeline", "run")
    assert len(list(site.root.glob("reports/*.html"))) == 5
    with serving(site) as address:
        assert urlopen(f"{address}/server_info").status == 200
