"""Homes as earlier formats wrote them, with their source files gone. A fixture is never written again."""

import json
import signal
import sys
import zipfile

import pytest

from pipeline_assets_tests.engine.test_faults import KILLED_AT
from pipeline_assets_tests.site import MILL, REPOSITORY, Site, delivery

FIXTURES = REPOSITORY / "pipeline_assets_tests" / "fixtures"


def unpacked(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PIPELINE_MASK_KEY", "format-1")
    site = Site(tmp_path / "moved [here]")
    with zipfile.ZipFile(FIXTURES / name) as archive:
        archive.extractall(site.root)
    return site


@pytest.fixture
def old_home(tmp_path, monkeypatch):
    return unpacked("format-1.zip", tmp_path, monkeypatch)


def assert_as_it_was(site):
    expected = json.loads((site.root / "expected.json").read_text(encoding="utf-8"))[site.business]
    assert {query: json.loads(json.dumps(site.rows(query), default=str)) for query in expected} == expected


@pytest.mark.parametrize("business", ["mill", "wind"])
def test_format_1_opens_whole_anywhere_and_migrates_to_the_same_rows(old_home, business):
    old_home.business = business
    assert_as_it_was(old_home)
    assert "loaded" in old_home.ask("status", business)
    assert_as_it_was(old_home)
    old_home.build()
    assert_as_it_was(old_home)
    assert old_home.value("select tags['storage_version'] from duckdb_databases() where not internal") == "v1.2.0+"
    assert old_home.column("select schema_name from duckdb_schemas() where schema_name = 'work'") == []


def test_format_1_takes_a_correction(old_home):
    old_home.load("mill/mill1", ("a-corrected-2.csv", MILL + delivery(1, kg=7)))
    assert old_home.value("select paddy_weight_kg from stg_mill1_daily where record_id = 1") == 7
    assert "paddy_weight_kg 12.5 → 7" in old_home.ask("diff", "mill")


@pytest.mark.parametrize(
    "moment", ["drop schema ledger", "insert into state.sheets", "copy from database", "before replace"]
)
@pytest.mark.long
def test_format_1_survives_a_kill_during_its_migration(old_home, moment):
    old_home.business = "mill"
    old_home.call(sys.executable, "-c", KILLED_AT, moment, status=-signal.SIGKILL)
    assert_as_it_was(old_home)
    old_home.build()
    assert_as_it_was(old_home)


@pytest.mark.long
def test_format_1_keeps_its_tables_until_a_new_question_is_answered(old_home):
    old_home.business = "mill"
    with old_home.connect(read_only=False) as connection:
        # The second saving of b.csv becomes another file, of the same moment, which disagrees with the first.
        connection.execute("""
            update ledger.files set modified_ns = 0, loaded_at = '2025-01-01' where source_file like '%b.csv';
            update ledger.files set source_file = 'mill/mill1/c.csv', version = 1 where version = 2;
            update ledger.sheets set source_file = 'mill/mill1/c.csv', version = 1 where version = 2""")
    old_home.ask("status", "mill")  # It moves to today's format, in which raw_files has more columns.
    before = old_home.tables()
    for _ in range(2):
        assert "would stop counting" in old_home.attempt()["stg_mill1_daily"].failure
        assert old_home.tables() == before
    assert 'pipeline decide "mill/mill1/c.csv" merge' in old_home.ask("status", "mill")
    old_home.ask("decide", "mill/mill1/c.csv", "merge")
    old_home.build()
    assert old_home.value("select paddy_weight_kg from int_daily_operations where record_id = 9") == 5


@pytest.mark.parametrize("business", ["mill", "wind"])
def test_format_2_opens_whole_anywhere_and_rebuilds_to_the_same_rows(tmp_path, monkeypatch, business):
    site = unpacked("format-2.zip", tmp_path, monkeypatch)
    site.business = business
    assert_as_it_was(site)
    site.build(rebuild=True)
    assert_as_it_was(site)


@pytest.mark.parametrize("fixture", ["format-1.zip", "format-2.zip"])
@pytest.mark.long
def test_the_first_run_after_an_upgrade_has_its_restatements_on_record(tmp_path, monkeypatch, fixture):
    site = unpacked(fixture, tmp_path, monkeypatch)
    site.business = "mill"
    assert site.books.history().is_empty()
    first_with_proof = site.value("select value::int from ledger.facts where name = 'first run in format 3'")
    assert site.value("select max(counted_in) from ledger.files") < first_with_proof
    assert_as_it_was(site)
    site.load("mill/mill1", ("late.csv", MILL + delivery(77, kg=7)))
    assert site.value("select counted_in from ledger.files where source_file like '%late.csv'") >= first_with_proof
    moved = site.books.history().filter(figure="paddy_weight_kg")
    assert (moved["after"] - moved["before"]).to_list() == [7] and "mill/mill1/late.csv:2" in moved["cause"][0]
