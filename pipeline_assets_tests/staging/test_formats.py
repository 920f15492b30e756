"""Dates and numbers that read two ways."""

from datetime import date

import pytest

from pipeline_assets_tests.site import HONEY

VALUES = "select collection_date, weight_kg::double from stg_harvests order by source_file, source_line"


def sheet(*rows, delimiter=","):
    lines = [HONEY.strip().split(","), *([f"P{n}", day, weight, "A", "9"] for n, (day, weight) in enumerate(rows))]
    return "".join(delimiter.join(line) + "\n" for line in lines)


@pytest.mark.long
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


def test_one_decimal_comma_does_not_divide_a_comma_separated_file_by_a_thousand(site):
    rows = [("2024-03-04", '"1,200"'), ("2024-03-05", '"2,500"')]
    site.declare('Feed("sales", "Sales.", columns=[Day("collection_date"), Exact("weight_kg")])')
    site.load("shop/sales", ("a.csv", sheet(*rows)), ("a.csv", sheet(*rows, ("2024-03-06", '"12,50"'))))
    assert site.held() == ["shop/sales/a.csv"] and site.value("select sum(weight_kg) from stg_sales") == 3700
    site.answer("decimal-point")
    assert site.rows("select sum(weight_kg), (select count(*) from err_sales) from stg_sales") == [(3700, 1)]


def test_one_mistyped_date_does_not_turn_a_file_against_the_feed_s_others(site):
    april = sheet(*((day, "1") for day in ("01/04/2024", "02/04/2024", "03/04/2024", "04/13/2024")))
    site.load("honey/harvest-data", ("march.csv", sheet(("25/03/2024", "1"))), ("april.csv", april))
    assert site.held() == ["honey/harvest-data/april.csv"]
    site.answer("day-first")
    assert [day.month for day, _ in site.rows(VALUES) if day] == [4, 4, 4, 3]


def test_a_file_that_counts_on_few_values_is_not_doubted_because_of_later_files(site):
    early = sheet(*((day, "1") for day in ("04/01/2024", "04/02/2024", "04/03/2024", "04/13/2024")))
    site.load("honey/harvest-data", ("a.csv", early), ("b.csv", sheet(("25/03/2024", "1"))))
    site.build(rebuild=True)
    assert site.held() == [] and [day.month for day, _ in site.rows(VALUES)] == [4, 4, 4, 4, 3]


@pytest.mark.parametrize(
    ("name", "days", "asks"),
    [
        ("b.csv", ["04/01/2024", "04/02/2024"], True),
        ("b-2024-04-01.csv", ["04/01/2024"], True),
        ("b.csv", ["01/04/2024", "02/04/2024"], False),
    ],
)
def test_a_file_borrows_no_order_that_its_days_or_its_name_speak_against(site, name, days, asks):
    site.drop("honey/harvest-data/a.csv", sheet(("25/03/2024", "1")))
    site.load("honey/harvest-data", (name, sheet(*((day, "1") for day in days))))
    assert bool(site.held()) == asks


@pytest.mark.parametrize(
    ("weights", "asks"),
    [(["900", "12.500"], True), (["900.000", "12.500"], False), (["900", "12.125"], True), (["9", "12.125"], False)],
)
def test_points_that_look_like_thousands_are_asked_about_in_a_comma_separated_file(site, weights, asks):
    site.load("honey/harvest-data", ("a.csv", sheet(*(("2024-03-04", weight) for weight in weights))))
    assert bool(site.held()) == asks
    if asks:
        grouped = sum(int(weight.replace(".", "")) for weight in weights)
        assert f"weight_kg {grouped:,}.00" in site.messages("no_open_questions")[0]
        site.load("honey/harvest-data", ("b.csv", sheet(("2024-03-05", '"2,5"'), ("2024-03-05", '"3,5"'))))
        site.build(rebuild=True)
        assert not site.held() and (date(2024, 3, 4), 12.5) not in site.rows(VALUES)


def test_a_new_version_borrows_no_order_that_its_last_version_s_days_speak_against(site):
    site.drop("honey/harvest-data/a.csv", sheet(("25/03/2024", "1")))
    site.load("honey/harvest-data", ("b.csv", sheet(("2024-03-01", "1"), ("2024-04-02", "1"))))
    site.load("honey/harvest-data", ("b.csv", sheet(("3/1/2024", "1"), ("4/2/2024", "1"))))
    assert [question.answers for question in site.books.questions()] == [["day-first", "month-first"]]


def test_commas_that_group_thousands_in_a_comma_separated_file_borrow_no_decimal_comma(site):
    site.declare('Feed("sales", "Sales.", columns=[Text("item"), Exact("amount")])')
    site.load("shop/sales", ("a.csv", "item;amount\ntea;1,50\n"), ("b.csv", 'item,amount\nrye,"1,250"\nbun,800\n'))
    assert site.value("select sum(amount) from stg_sales") == 2051.5


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "date;time;amount\n13.03.2025;14.30;1.250\n14.03.2025;9.15;900\n15.03.2025;11.45;2.400\n"),
        ("a.csv", "date,time,amount\n2025-03-13,1,Rp12.500\n2025-03-14,2,Rp25.000\n"),
        ("a.csv", "date,time,amount\n2025-03-13,1,130.000\n2025-03-14,2,95.500\n"),
        ("sales-2025-03-14.csv", "date,time,amount\n25/03/14,1,2\n25/03/14,3,4\n"),
    ],
)
def test_another_column_s_points_and_a_day_that_the_name_reads_otherwise_settle_nothing(site, name, content):
    site.declare('Feed("sales", "Sales.", columns=[Day("date"), Number("time"), Exact("amount")])')
    site.load("shop/sales", (name, content))
    assert site.held() == [f"shop/sales/{name}"]


@pytest.mark.long
def test_minutes_that_the_header_names_a_point_after_a_currency_and_days_below_zero(site):
    columns = 'Duration("call", headers=["Call (mm:ss)"]), Duration("over"), Exact("fee", unit="KSh")'
    site.declare(f'Feed("sales", "Calls.", columns=[{columns}])')
    site.load("shop/sales", ("a.csv", 'Call (mm:ss),over,fee\n75:10,"-1 day, 23:30:00",KSh.500\n'))
    assert site.rows('select epoch("call"), epoch("over"), fee from stg_sales') == [(4510, -1800, 500)]


@pytest.mark.long
def test_two_ditto_marks_swallow_no_line(site):
    site.declare('Feed("sales", "Sales.", columns=[Day("date"), Text("who"), Exact("amount")])')
    site.load("shop/sales", ("a.csv", 'date,who,amount\n2025-03-13,Ana,5\n2025-03-14,",6\n2025-03-15,",7\n'))
    assert site.column("select source_line from err_sales order by 1") == [3, 4]
