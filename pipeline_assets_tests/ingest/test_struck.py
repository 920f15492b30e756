"""A line through a figure can mean that it was a mistake or that it is paid, so the owner says which."""

import pytest

from pipeline_assets_tests.readers.support import page, workbook

COLUMNS = 'columns=[Day("date", required=True), Text("item"), Exact("amount", required=True)]'
ROWS = [["date", "item", "amount"], ["2025-03-01", "rye", 4], ["2025-03-02", "bun", 7], ["2025-03-03", "tea", 2]]
TOTAL = "select sum(amount) from stg_sales"


def struck(rows, *cells):
    def fill(book):
        sheet, line = page(book, rows, "March"), book.add_format({"font_strikeout": True})
        for row, column in cells:
            sheet.write(row, column, rows[row][column], line)

    return workbook(fill)


def shop(site, content, options=""):
    site.declare(f'Feed("sales", "Sales.", day="date", {COLUMNS}, {options})')
    site.load("shop/sales", ("a.xlsx", content))


@pytest.mark.parametrize(("answer", "total", "claim"), [("count", 13, 13), ("leave-out", 6, 13), ("leave-out", 6, 6)])
def test_the_file_is_held_until_the_owner_says_and_its_total_holds_either_way(site, answer, total, claim):
    shop(site, struck([*ROWS, ["Total", None, claim]], (2, 1), (2, 2), (3, 1), (4, 2)))
    [question] = site.books.questions()
    assert question.situation == "a.xlsx has figures that are struck through, in row 3 of March."
    outcomes = [option.outcome for option in question.options]
    assert (outcomes, site.value(TOTAL)) == (["3 records, amount 13.00", "2 records, amount 6.00"], None)
    site.answer(answer)
    assert (site.value(TOTAL), site.value("select proof from raw_files")) == (total, "proved")


@pytest.mark.long
def test_a_held_file_that_is_gone_can_be_answered_for_and_other_settings_keep_the_answer(site):
    shop(site, struck(ROWS, (2, 2)))
    (site.home.materials / "shop/sales/a.xlsx").unlink()
    site.answer("leave-out")
    assert site.value(TOTAL) == 6
    site.write("pipeline.toml", '[[layouts]]\nfeed = "shop/sales"\ndrop = { item = ["tea"] }\n')
    site.build()
    assert site.value(TOTAL) == 4


@pytest.mark.long
def test_a_file_that_counts_goes_on_counting_and_can_be_answered_for(site):
    shop(site, struck(ROWS, (2, 2)), 'layout={"struck": "count"}')
    site.declare(f'Feed("sales", "Sales.", day="date", {COLUMNS})')
    site.build()
    assert site.value(TOTAL) == 13
    site.books.decide("shop/sales/a.xlsx", "leave-out")
    site.build()
    assert site.value(TOTAL) == 6


def test_in_an_unpivoted_row_only_the_cell_that_is_struck_through_goes(site):
    layout = 'layout={"struck": "leave-out", "unpivot": {"amount": "(?P<date>... 2025)"}}'
    shop(site, struck([["item", "Jan 2025", "Feb 2025"], ["rent", 800, 900]], (1, 1)), layout)
    assert site.value(TOTAL) == 900
