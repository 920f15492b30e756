import re

from pipeline_assets.runner.graph import graph_of
from pipeline_assets_tests.site import MILL, delivery

PLACE = re.compile(r"^(\S+\.csv):(\d+)  (.*)$", re.MULTILINE)


def test_every_table_traces_to_the_very_lines_of_its_files(samples):
    for business in ("mill", "wind", "textile", "honey"):
        for table in graph_of(samples.context(business)).keys() - {"report", "raw_files"}:
            said = samples.ask("trace", business, table, "--sample", "2", "--records", "2")
            assert re.search(r"\.(csv|json):\d+", said) or not samples.value(f"select count(*) from {table}"), table
            for file, line, text in PLACE.findall(said):
                assert (samples.home.materials / file).read_text(encoding="utf-8").splitlines()[int(line) - 1] == text


def test_a_sample_comes_from_different_files(samples):
    assert len({file for file, _, _ in PLACE.findall(samples.ask("trace", "wind", "stg_scada", "--sample", "3"))}) == 3


def test_a_total_shows_its_records_from_the_right_version_of_a_file_that_is_gone(site):
    site.load("mill/mill1", ("a.csv", MILL + delivery(1, 1, 111)), ("a.csv", MILL + delivery(1, 2, 222)))
    (site.home.materials / "mill/mill1/a.csv").unlink()
    said = site.ask("trace", "mill", "fct_daily_operations", "--where", "day(mill_date) = 1")
    assert f"a.csv:2 (version 1)  {delivery(1, 1, 111)}" in said and "222" not in said
