"""A home written in format 1, with its source files gone. The fixture is never written again."""

import json
import zipfile

import pytest

from pipeline_assets_tests.site import MILL, REPOSITORY, Site, delivery

FIXTURE = REPOSITORY / "pipeline_assets_tests" / "fixtures" / "format-1.zip"


@pytest.mark.parametrize("business", ["mill", "wind"])
def test_format_1_opens_whole_anywhere_and_rebuilds_to_the_same_rows(tmp_path, monkeypatch, business):
    monkeypatch.setenv("PIPELINE_MASK_KEY", "format-1")
    site = Site(tmp_path / "moved [here]")
    site.business = business
    with zipfile.ZipFile(FIXTURE) as archive:
        archive.extractall(site.root)
    expected = json.loads((site.root / "expected.json").read_text(encoding="utf-8"))[business]

    def found():
        return {query: json.loads(json.dumps(site.rows(query), default=str)) for query in expected}

    assert found() == expected
    with site.connect(read_only=False) as connection:
        connection.execute("update work.tables set built_from = null; update work.sheets set staged_with = ''")
    site.build()
    assert found() == expected


def test_format_1_takes_a_correction(site):
    with zipfile.ZipFile(FIXTURE) as archive:
        archive.extractall(site.root)
    site.load("mill/mill1", ("a-corrected-2.csv", MILL + delivery(1, kg=7)))
    assert site.value("select paddy_weight_kg from stg_mill1_daily where record_id = 1") == 7
