"""Files that would give a wrong total if they were read as they stand."""

import pytest

from pipeline_assets_tests.readers.support import page, workbook

FEED = """Feed("sales", "Sales.", day="date",
    columns=[Day("date", required=True), Text("item"), Exact("amount"), Number("kg", unit="kg", may_be_absent=True)])"""
HEADER, TEA = "date,item,amount\n", "2025-03-05,tea,200\n"


@pytest.fixture
def shop(site):
    site.declare(FEED)
    return site


def layout(site, setting):
    site.write("pipeline.toml", f'[[layouts]]\nfeed = "shop/sales"\n{setting}\n')


@pytest.mark.parametrize(
    ("content", "setting", "cause"),
    [
        (TEA + HEADER + TEA, "", "records above its header"),
        (HEADER + TEA + "date,amount,name\n2025-03-06,4,7\n", "", "second header"),
        ("date,item,amount,Net (1000 kg)\n2025-03-05,tea,2,10\n", 'columns = { kg = "Net (1000 kg)" }', "in 1000 kg"),
    ],
)
def test_the_file_is_refused_with_its_cause(shop, content, setting, cause):
    layout(shop, setting)
    shop.load("shop/sales", ("a.csv", content))
    assert cause in shop.messages("files_readable")[0] and shop.value("select count(*) from stg_sales") == 0


@pytest.mark.parametrize(
    ("above", "setting"), [("Total,,200\n", ""), ("From,2025-03-01\n", ""), (TEA, "header_rows = 1")]
)
def test_other_rows_above_the_header_are_passed_over(shop, above, setting):
    layout(shop, setting)
    shop.load("shop/sales", ("a.csv", above + HEADER + TEA))
    assert shop.value("select sum(amount) from stg_sales") == 200


@pytest.mark.parametrize(("setting", "total"), [("", 105), ('fill_down = ["amount"]', 205)])
def test_a_merged_amount_counts_once_unless_it_is_filled_down(shop, setting, total):
    def fill(book):
        rows = [["date", "item", "amount"], ["2025-03-01", "tea"], ["2025-03-01", "bun"], ["2025-03-02", "rye", 5]]
        page(book, rows).merge_range("C2:C3", 100, book.add_format())

    layout(shop, setting)
    shop.load("shop/sales", ("a.xlsx", workbook(fill)))
    assert shop.rows("select count(*), sum(amount) from stg_sales") == [(3, total)]


def test_files_in_two_currencies_are_not_added_up(shop):
    shop.load("shop/sales", ("a.csv", HEADER + "2025-03-01,tea,$10\n"), ("b.csv", HEADER + "2025-03-02,bun,20 USD\n"))
    shop.drop("shop/sales/c.csv", HEADER + "2025-03-03,pie,€30\n")
    assert "€ in shop/sales/c.csv" in shop.attempt()["stg_sales"].failure
    assert shop.value("select sum(amount) from stg_sales") == 30
    shop.ask("forget", "shop/sales/c.csv")
    shop.build()
