"""Workbooks that have the same records on two sheets."""

import pytest

from pipeline_assets_tests.readers.support import page, workbook

JANUARY = [["2025-01-05", "Tea", 100], ["2025-01-06", "Bun", 200], ["2025-01-07", "Rye", 300]]
FEBRUARY = [["2025-02-05", "Tea", 100], ["2025-02-06", "Bun", 200]]
TOTAL = "select sum(amount) from stg_sales"


def load(site, sheets, options=""):
    site.declare(f'Feed("sales", "Sales.", columns=[Day("date"), Text("item"), Exact("amount")], day="date"{options})')
    content = workbook(lambda book: [page(book, [["date", "item", "amount"], *rows], n) for n, rows in sheets.items()])
    site.load("shop/sales", ("sales.xlsx", content))


@pytest.mark.parametrize(("name", "rows"), [("All", JANUARY + FEBRUARY), ("Jan (2)", JANUARY)])
def test_it_is_held_until_it_is_answered_or_its_sheets_are_chosen(site, name, rows):
    load(site, {"Jan": JANUARY, "Feb": FEBRUARY, name: rows})
    assert f"sheet {name} repeats 3 records of sheet Jan" in site.messages("no_open_questions")[0]
    assert site.value(TOTAL) is None
    site.write("pipeline.toml", f'[[layouts]]\nfeed = "shop/sales"\nsheets = "!{name}"\n')
    site.build()
    assert site.value(TOTAL) == 900


def test_equal_sheets_count_where_the_layout_names_both(site):
    load(site, {"North": JANUARY, "South": JANUARY}, ', layout={"sheets": "*"}')
    assert site.value(TOTAL) == 1200


@pytest.mark.parametrize(("answer", "total"), [("add", 800), ("merge", 700)])
def test_one_equal_row_of_one_day_is_asked_about(site, answer, total):
    load(site, {"North": JANUARY, "South": [JANUARY[0], FEBRUARY[0]]})
    site.answer(answer)
    assert site.value(TOTAL) == total
