"""Erasing and masking take out the person, and change no figure."""

import pytest

from pipeline_assets.errors import PipelineError
from pipeline_assets_tests.readers.support import page, workbook

pytestmark = pytest.mark.long

FEED = 'Feed("sales", "Sales.", columns=[Day("date", required=True), {}Exact("amount", unit="KES", required=True)])'
HEADER, TOTAL = "date,who,amount\n", "select count(*), sum(amount) from stg_sales"


def erase(site, *arguments):
    site.ask("erase", "shop", *arguments, "--yes")
    site.build()


def test_two_files_whose_names_become_one_stay_two(site):
    site.declare(FEED.format('Name("who"), '))
    files = ("Rui Tembe.csv", "2025-03-01,Al,5\n"), ("rui_tembe.csv", "2025-03-09,Bo,70\n")
    site.load("shop/sales", *((name, HEADER + line) for name, line in files))
    erase(site, "--value", "Rui Tembe")
    assert (site.rows(TOTAL), site.held(), site.holding("tembe")) == ([(2, 75)], [], [])


def test_a_name_that_is_a_month_stays_in_dates(site):
    site.declare(FEED.format('Name("who"), '))
    site.load("shop/sales", ("a.csv", HEADER + "1 April 2025,May,5\n"))
    erase(site, "--value", "May")
    site.load("shop/sales", ("b.csv", HEADER + "1 May 2025,Bo,70\n"))
    assert site.rows(TOTAL) == [(2, 75)]


def test_a_text_that_a_layout_picks_files_by_is_not_erased(site):
    site.declare(FEED.format('Name("who"), '))
    site.write("pipeline.toml", '[[layouts]]\nfeed = "shop/sales"\nfiles = "tembe*"\ndate_order = "month-first"\n')
    site.load("shop/sales", ("tembe.csv", HEADER + "03/04/2025,Al,5\n"))
    with pytest.raises(PipelineError, match=r"picks shop/sales/tembe\.csv"):
        erase(site, "--value", "tembe")


def test_a_file_of_a_feed_that_is_declared_no_longer_can_be_erased(site):
    site.declare(FEED.format('Name("who"), '))
    site.load("shop/sales", ("a.csv", HEADER + "2025-03-01,Rui Tembe,5\n"))
    (site.home.materials / "shop/sales/a.csv").unlink()
    site.declare(FEED.format("").replace('"sales"', '"others"'))
    erase(site, "--file", "shop/sales/a.csv")
    assert site.holding("Tembe") == []


def test_a_number_that_is_erased_stays_as_an_amount_of_a_feed_that_is_no_longer_declared(site):
    site.declare(sales := FEED.format('Text("who"), '))
    site.load("shop/sales", ("a.csv", HEADER + "2025-03-01,4711,5\n2025-03-02,Al,4711\n"))
    site.declare('Feed("other", "Other.", columns=[Text("note")])')
    erase(site, "--value", "4711")
    (site.home.materials / "shop/sales/a.csv").unlink()
    site.declare(sales)
    site.build()
    assert site.rows("select who, amount from stg_sales order by date") == [("[erased 1]", 5), ("Al", 4711)]


def test_erasures_that_only_the_warehouse_has_are_kept_beside_it(site):
    site.declare(FEED.format('Name("who"), '))
    site.load("shop/sales", ("a.csv", HEADER + "2025-03-01,Rui Tembe,5\n"))
    erase(site, "--value", "Rui Tembe")
    kept = (path := site.root / "erased-shop.jsonl").read_text()
    path.unlink()
    site.books.run(rebuild=True)
    assert path.read_text() == kept


@pytest.mark.parametrize("before", ['Text("who"), ', ""])
def test_a_column_that_becomes_a_person_costs_no_amount_and_no_fix(site, before):
    site.declare(FEED.format(before))
    rows = [HEADER.strip().split(","), ["2025-03-01", "Anna Berg", "KES 500"]]
    site.drop("shop/sales/a.xlsx", workbook(lambda book: page(book, rows, "Anna Berg")))
    site.load("shop/sales", ("b.csv", HEADER + "2025-03-05,Rui Tembe,5\n"))
    site.books.fix("shop/sales/b.csv:2", {"amount": "50"})
    (site.home.materials / "shop/sales/a.xlsx").unlink()
    site.declare(FEED.format('Person("who"), '))
    site.build()
    assert (site.rows(TOTAL), site.holding("Berg", "Tembe")) == ([(2, 550)], [])


def test_a_surname_that_is_a_product_and_a_name_that_is_a_month_stay(site):
    site.declare(FEED.format('Person("who"), Name("item", required=True), '))
    lines = "date,who,item,amount\n2025-01-13,Susan Rice,Rice,100\n2025-01-14,Jan,Tea for Susan Rice,7\n"
    site.load("shop/sales", ("Jan 2025.csv", lines))
    assert site.column("select item from stg_sales order by date") == ["Rice", "Tea for [name withheld]"]
    assert site.column("select source_file from raw_files") == ["shop/sales/Jan 2025.csv"]


def test_the_plan_names_the_longer_names_that_change_too(site):
    site.declare('Feed("sales", "Sales.", columns=[Name("farmer"), Exact("amount")])')
    site.load("shop/sales", ("a.csv", "farmer,amount\nU Kyaw,1\nU Kyaw Maung,2\nDaw Mya,3\n"))
    assert site.books.erase(values="u kyaw").longer_names == ["U Kyaw Maung"]
