"""Moving, renaming and saving files again takes back nothing that was settled."""

from datetime import datetime

import pytest

from pipeline_assets import Books
from pipeline_assets.file_names import end_of_named_period
from pipeline_assets_tests.merge.test_defaults import KEYED, KEYLESS, TOTAL, sales

STOCK = 'Feed("sales", "Stock.", key=["item"], withdraws="all", columns=[Text("item", required=True), Exact("amount")])'


def move(site, name, to):
    folder = site.home.materials / "shop/sales"
    (folder / to).parent.mkdir(exist_ok=True)
    (folder / name).rename(folder / to)


@pytest.mark.long
def test_an_answer_for_all_such_files_moves_with_them(site):
    site.declare(KEYLESS)
    site.load("shop/sales", ("till-1.csv", sales(range(1, 6))), ("till-2.csv", sales(range(4, 9))))
    site.answer("merge", "--always")
    site.load("shop/sales", ("till-3.csv", sales(range(7, 12))))
    for number in (1, 2, 3):
        move(site, f"till-{number}.csv", f"2025/till-{number}.csv")
    site.build()
    assert (site.rows(TOTAL), site.held()) == ([(11, 110)], [])


@pytest.mark.parametrize("feed", [KEYLESS, pytest.param(KEYED, marks=pytest.mark.long)], ids=["keyless", "keyed"])
def test_a_correction_that_is_renamed_stays_one_and_can_be_worked_in(site, feed):
    site.declare(feed)
    site.load("shop/sales", ("jan.csv", sales([1, 2, 3], 2000)), ("jan-corrected.csv", sales([1, 2, 3])))
    move(site, "jan-corrected.csv", "January.csv")
    site.build()
    assert (site.rows(TOTAL), site.held()) == ([(3, 30)], [])
    site.load("shop/sales", ("January.csv", sales([1, 2, 3, 4])))
    assert (site.rows(TOTAL), site.held()) == ([(4, 40)], [])
    site.load("shop/sales", ("January-corrected.csv", sales([1, 2, 3, 4], 11)))
    assert (site.rows(TOTAL), site.held()) == ([(4, 44)], [])


@pytest.mark.long
def test_a_flipped_file_is_asked_about_again_when_it_gains_a_refund(site):
    site.declare(KEYLESS)
    site.load("shop/sales", ("a.csv", sales([1, 2])), ("b.csv", sales([3, 4], -7)))
    site.answer("flip")
    site.load("shop/sales", ("c.csv", sales([5, 6]) + "2025-03-06,back,-1\n"))
    site.load("shop/sales", ("b.csv", sales([3, 4], -7) + "2025-03-04,back,2\n"))
    assert site.rows(TOTAL) == [(7, 53)]
    site.answer("flip")
    assert site.rows(TOTAL) == [(8, 51)]


@pytest.mark.long
def test_a_renamed_correction_stays_with_its_renamed_original(site):
    site.declare(KEYLESS)
    site.load("shop/sales", ("export.csv", sales([1, 2, 3], 2000)), ("export-corrected.csv", sales([1, 2, 3])))
    move(site, "export.csv", "early.csv")
    move(site, "export-corrected.csv", "early, mended.csv")
    site.build()
    site.load("shop/sales", ("export.csv", sales([11, 12], 7)))
    assert (site.rows(TOTAL), site.held()) == ([(5, 44)], [])


def test_a_question_s_totals_are_without_a_dropped_row(site):
    site.declare(KEYLESS)
    site.load("shop/sales", ("a.csv", sales([1, 2, 3])))
    site.books.fix("shop/sales/a.csv:2", drop=True)
    site.load("shop/sales", ("b.csv", sales([3, 4])))
    [question] = site.books.questions()
    site.answer("merge")
    assert (question.options[0].outcome, site.rows(TOTAL)) == ("3 records, amount 30.00", [(3, 30)])


@pytest.mark.long
def test_neither_mending_nor_dropping_a_row_of_an_old_count_touches_the_latest(site):
    site.declare(STOCK)
    site.load("shop/sales", ("stock May 2025.csv", "item,amount\nmug,10\ncup,20\n"))
    site.books.fix("shop/sales/stock May 2025.csv:3", drop=True)
    site.load("shop/sales", ("stock June 2025.csv", "item,amount\nmug,100\ncup,200\n"))
    site.load("shop/sales", ("stock May 2025.csv", "item,amount\nmug,11\ncup,20\n"))
    assert site.rows(TOTAL) == [(2, 300)]


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("stock end of May 2025", (2025, 5, 31)),
        ("stock 7th May 2025", (2025, 5, 7)),
        ("stock_31-May-2025", (2025, 5, 31)),
        ("Stock May 31, 2025 (2)", (2025, 5, 31)),
        ("Bestand März2025", (2025, 3, 31)),
        ("sold out 2025", None),
        ("Mayfair 2025", None),
    ],
)
def test_a_name_may_spell_its_month(name, day):
    assert end_of_named_period(f"shop/stock/{name}.csv") == (day and datetime(*day, 23, 59, 59))


@pytest.mark.long
def test_records_outlive_a_database_that_is_moved_away_until_something_is_erased(site):
    site.declare(KEYLESS)
    site.load("shop/sales", ("today.csv", sales([1, 2])), ("today.csv", sales([3, 4], 7)))
    database, aside, said = site.home.database("shop"), site.root.parent / "aside.duckdb", []
    database.rename(aside)
    Books(site.root, "shop", log=said.append).run(reports=False)
    assert site.rows(TOTAL) == [(2, 14)] and "Put the old one back" in said[0]
    site.load("shop/sales", ("more.csv", sales([5])))
    aside.replace(database)
    site.build()
    assert site.rows(TOTAL) == [(5, 44)]
    database.unlink()
    site.build()
    site.books.erase(values="item 1")
    assert site.holding("item 1") == []


@pytest.mark.long
@pytest.mark.parametrize("at_first", ["Person", "Text"])
def test_a_private_feeds_records_wait_for_a_missing_database_only_if_they_are_masked(site, at_first):
    feed = 'Feed("sales", "Sales.", columns=[Day("date"), {}("clerk"), Exact("amount")])'
    site.declare(feed.format(at_first))
    site.load("shop/sales", ("a.csv", "date,clerk,amount\n2025-03-13,Anna Berg,7\n"))
    (site.root / "materials/shop/sales/a.csv").unlink()
    aside = (database := site.root / "warehouse/shop.duckdb").rename(site.root.parent / "aside.duckdb")
    site.declare(feed.format("Person"))
    site.build()
    assert not site.holding("Anna Berg") and not site.rows("from stg_sales")
    assert bool([*site.root.glob("warehouse/shop.raw/*/*.parquet")]) == (at_first == "Person")
    if at_first == "Person":
        aside.replace(database)
        site.build()
        assert site.value("select sum(amount) from stg_sales") == 7
