"""Dates and numbers that read two ways."""

from datetime import date

import pytest

from pipeline_assets_tests.site import HONEY

VALUES = "select collection_date, weight_kg::double from stg_harvests order by source_file, source_line"


def sheet(*rows, delimiter=","):
    lines = [HONEY.strip().split(","), *([f"P{n}", day, weight, "A", "9"] for n, (day, weight) in enumerate(rows))]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def test_a_file_waits_until_other_files_settle_it_and_then_keeps_its_reading(site):
    site.load("honey/harvest-data", ("a.csv", sheet(("03/04/2024", "1"))))
    assert site.rows(VALUES) == [] and "from 04 Mar 2024 to 04 Mar 2024" in site.messages("no_open_questions")[0]
    site.load("honey/harvest-data", ("b.csv", sheet(("03/25/2024", "2"))), ("c.csv", sheet(("26/03/2024", "3"))))
    site.build(rebuild=True)
    assert site.rows(VALUES) == [(date(2024, 3, 4), 1), (date(2024, 3, 25), 2), (date(2024, 3, 26), 3)]
    site.write("pipeline.toml", '[[layouts]]\nfeed = "honey/harvest-data"\nfiles = "a.*"\ndate_order = "day-first"\n')
    site.build()
    assert site.rows(VALUES)[0] == (date(2024, 4, 3), 1)


def test_the_business_s_own_setting_settles_it(site):
    site.write("pipeline.toml", '[honey]\ndate_order = "month-first"\ndecimal = ","\n')
    site.load("honey/harvest-data", ("a.csv", sheet(("03/04/2024", "1,350"), delimiter=";")))
    assert site.rows(VALUES) == [(date(2024, 3, 4), 1.35)]


@pytest.mark.parametrize(("delimiter", "asks"), [(",", False), (";", True), ("\t", True)])
def test_only_in_a_comma_separated_file_is_the_point_plainly_the_decimal_mark(site, delimiter, asks):
    site.load("honey/harvest-data", ("a.csv", sheet(("2024-03-04", "1.350"), delimiter=delimiter)))
    assert bool(site.held()) == asks
    if asks:
        assert "weight_kg 1,350.00" in site.messages("no_open_questions")[0]
        site.answer("decimal-point")
    assert site.rows(VALUES) == [(date(2024, 3, 4), 1.35)]


def test_a_first_part_that_stays_while_the_last_varies_may_be_the_year(site):
    site.load("honey/harvest-data", ("a1.csv", sheet(("25/03/01", "1"), ("25/03/02", "2"))))
    site.answer("year-first", "--always")
    site.load("honey/harvest-data", ("a2.csv", sheet(("25/03/14", "3"))))
    assert [row[0] for row in site.rows(VALUES)] == [date(2025, 3, 1), date(2025, 3, 2), date(2025, 3, 14)]


def test_a_file_that_uses_both_orders_is_asked_about(site):
    site.load(
        "honey/harvest-data",
        ("a.csv", sheet(*((day, "1") for day in ("25/03/2024", "26/03/2024", "03/27/2024", "03/04/2024")))),
    )
    assert site.held() == ["honey/harvest-data/a.csv"]
