"""Files that have the same records twice: on two sheets, or in a pasted block."""

import random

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


MARCH = [f"2025-03-{day:02},{item},{day}\n" for day, item in enumerate(["Tea", "Bun", "Rye", "Egg", "Jam", "Oil"], 11)]


def load_lines(site, lines):
    site.declare('Feed("sales", "Sales.", columns=[Day("date"), Text("item"), Exact("amount")], day="date")')
    site.load("shop/sales", ("sales.csv", "date,item,amount\n" + "".join(lines)))


@pytest.mark.parametrize(("answer", "total"), [("merge", 81), ("add", 135)])
@pytest.mark.parametrize("between", [[], ["date,item,amount\n"]], ids=["alone", "with its header"])
@pytest.mark.long
def test_a_block_that_was_pasted_twice_is_asked_about_once(site, answer, total, between):
    load_lines(site, lines := [*MARCH, *between, *MARCH[1:5]])
    assert f"4 records from line {8 + len(between)} on repeat those from line 3" in site.messages("no_open_q%")[0]
    site.answer(answer)
    assert site.value(TOTAL) == total
    load_lines(site, [*lines, "2025-03-20,Tea,1000\n"])
    assert site.value(TOTAL) == total + 1000
    load_lines(site, sorted([*MARCH, *MARCH[1:5], "2025-03-20,Tea,1000\n"]))
    assert not site.held() and site.value(TOTAL) == total + 1000
    load_lines(site, [*lines, "2025-03-20,Tea,1000\n", *(2 * [line.replace("-03-", "-04-") for line in MARCH])])
    assert site.held() and site.value(TOTAL) == total + 1000


@pytest.mark.parametrize(
    "lines",
    [
        [*MARCH, *MARCH[:3]],
        [*MARCH, *reversed(MARCH)],
        3 * MARCH,
        [*MARCH, *MARCH, "Total,,162\n"],
        random.Random(1).choices([f"2025-03-11,Item {number},1\n" for number in range(8)], k=500),
    ],
    ids=["a basket", "in another order", "a routine", "in the file's total", "few kinds of sale"],
)
def test_other_equal_rows_all_count(site, lines):
    load_lines(site, lines)
    assert site.value("select count(*) from stg_sales") == sum(line.startswith("2025") for line in lines)


def test_a_block_is_found_among_many_equal_rows(site):
    lines = random.Random(2).choices([f"2025-03-11,Item {number},1\n" for number in range(200)], k=1000)
    load_lines(site, [*lines[:600], *lines[400:]])
    site.answer("merge")
    assert site.value(TOTAL) == 1000


@pytest.mark.parametrize(("answer", "total"), [("merge", 1081), ("add", 1151)])
def test_a_version_that_has_its_past_days_twice_is_asked_about_in_any_order(site, answer, total):
    load_lines(site, MARCH)
    load_lines(site, lines := sorted([*MARCH, *MARCH[1:]]))
    assert "5 records that it had before now stand twice" in site.messages("no_open_questions")[0]
    site.answer(answer)
    load_lines(site, [*lines, "2025-03-20,Tea,1000\n"])
    assert site.value(TOTAL) == total


@pytest.mark.parametrize(("others", "is_held"), [([], True), (["2025-03-11,Item 40,1\n"], False)])
def test_three_rows_are_a_block_in_a_long_sheet_with_no_other_equal_rows(site, others, is_held):
    lines = [f"2025-03-11,Item {number},1\n" for number in range(60)]
    load_lines(site, [*lines, *lines[7:10], *others])
    assert bool(site.held()) == is_held
