import json
import re
from collections import Counter

import pytest

from pipeline_assets.engine.graph import graph_of
from pipeline_assets.errors import UsageError
from pipeline_assets_tests.site import MILL, delivery

PLACE = re.compile(r"^(\S+\.csv):(\d+)  (.*)$", re.MULTILINE)


@pytest.mark.long
def test_every_table_traces_to_the_very_lines_of_its_files(samples):
    for business in ("mill", "wind", "textile", "honey"):
        for table in graph_of(samples.context(business)).keys() - {"report", "raw_files"}:
            said = samples.ask("trace", business, table, "--sample", "2", "--records", "2")
            assert re.search(r"\.(csv|json):\d+", said) or not samples.value(f"select count(*) from {table}"), table
            assert ("Not exact" in said) == ("in Python" in said), said
            for file, line, text in PLACE.findall(said):
                assert (samples.home.materials / file).read_text(encoding="utf-8").splitlines()[int(line) - 1] == text


def test_a_sample_comes_from_different_files(samples):
    assert len({file for file, _, _ in PLACE.findall(samples.ask("trace", "wind", "stg_scada", "--sample", "3"))}) == 3


def test_a_total_shows_its_records_from_the_right_version_of_a_file_that_is_gone(site):
    site.load("mill/mill1", ("a.csv", MILL + delivery(1, 1, 111)), ("a.csv", MILL + delivery(1, 2, 222)))
    (site.home.materials / "mill/mill1/a.csv").unlink()
    said = site.ask("trace", "mill", "fct_daily_operations", "--where", "day(mill_date) = 1")
    assert f"a.csv:2 (version 1)  {delivery(1, 1, 111)}" in said and "222" not in said


@pytest.mark.parametrize(
    ("business", "table", "where", "feed", "count"),
    [
        ("mill", "fct_daily_operations", "mill_id = 2", "mill2", "delivery_count + advance_count"),
        ("textile", "int_operator_performance", "true", "batches", "batch_count"),
        ("honey", "dim_beekeepers", "true", "harvest-data", "delivery_count"),
        ("wind", "fct_turbine_daily", "unscheduled_downtime_hours > 0 or reading_count = 0", "scada", "reading_count"),
    ],
)
def test_a_shipped_count_has_as_many_lines_behind_it(samples, business, table, where, feed, count):
    rows = json.loads(samples.ask("trace", business, table, "--where", where, "--limit", "5", "--json"))
    assert rows
    for row in rows:
        lines = Counter(record["source_file"].split("/")[1] for record in row["records"])
        assert row["exact"] and lines[feed] == sum(row["values"][name] for name in count.split(" + "))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["dim_farmer"], "Did you mean dim_farmers"),
        (["dim_farmers", "--column", "farmer_nam"], "Did you mean farmer_name"),
        (["dim_farmers", "--where", "true); select (1"], "one SQL condition"),
        (["dim_farmers", "--by", "day"], "go with --metric"),
        (["--metric", "paid_mmk", "--where", "mill_id = 1 or grade = 'A'"], "DIMENSION=VALUE"),
        ([], "either a table or"),
    ],
)
def test_a_wrong_question_is_told_what_to_ask(samples, arguments, said):
    with pytest.raises(UsageError, match=said):
        samples.ask("trace", "mill", *arguments)
