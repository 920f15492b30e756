"""The plainest case of each rule in the manual's page on corrections."""

import pytest

from pipeline_assets.formatting import as_text

SALE = 'Day("date", required=True), Text("item"), Exact("amount", required=True)'
KEYLESS = f'Feed("sales", "Sales.", day="date", columns=[{SALE}])'
BY_PERIOD = f'Feed("sales", "Sales.", day="date", columns=[{SALE}], withdraws="by period")'
KEYED = f'Feed("sales", "Sales.", day="date", key=["no"], columns=[Code("no", required=True), {SALE}])'
TOTAL = "select count(*), sum(amount) from stg_sales"


def sales(*rows):
    """Each row is a day of March, an item and an amount."""
    return "date,item,amount\n" + "".join(f"2025-03-{day:02},{item},{amount}\n" for day, item, amount in rows)


def orders(*rows):
    """The same, after a number."""
    lines = (f"{no},2025-03-{day:02},{item},{amount}\n" for no, day, item, amount in rows)
    return "no,date,item,amount\n" + "".join(lines)


MARCH = [(1, 1, "tea", 2), (2, 1, "bun", 3), (3, 2, "rye", 4)]
PATCHED = {"march.csv": orders(*MARCH), "march-corrected.csv": orders((2, 1, "bun", 30))}.items()
EXPORTS = {
    "export-2025-03-02.csv": orders((1, 1, "tea", 2), (2, 2, "bun", 3)),
    "export-2025-03-03.csv": orders((2, 2, "bun", 30), (3, 3, "rye", 4)),
}.items()
APPLIED = {
    "one row changed and one deleted": (
        KEYLESS,
        [
            ("a.csv", sales((1, "tea", 2), (1, "bun", 3), (2, "rye", 4), (2, "jam", 5), (3, "egg", 6))),
            ("a.csv", sales((1, "tea", 20), (1, "bun", 3), (2, "jam", 5), (3, "egg", 6))),
        ],
        (4, 34),
    ),
    "a new day under one name": (KEYLESS, [("a.csv", sales((1, "tea", 2))), ("a.csv", sales((2, "bun", 3)))], (2, 5)),
    "a patch": (KEYED, PATCHED, (3, 36)),
    "the original grows after a patch": (KEYED, [*PATCHED, ("march.csv", orders(*MARCH, (4, 3, "egg", 6)))], (4, 42)),
    "a later export": (KEYED, EXPORTS, (3, 36)),
    "a later download": (
        BY_PERIOD,
        [
            ("first.csv", sales((1, "rent", 500), (5, "tea", 2), (6, "pending", 40))),
            ("second.csv", sales((5, "tea", 2), (5, "tea", 2), (7, "fuel", 41))),
        ],
        (4, 545),
    ),
}


@pytest.mark.parametrize(("feed", "files", "total"), APPLIED.values(), ids=APPLIED)
def test_it_is_applied_with_no_question(site, feed, files, total):
    site.declare(feed)
    site.load("shop/sales", *files)
    assert (site.rows(TOTAL), site.held()) == ([total], [])


def test_a_key_with_quite_another_record_is_asked_about(site):
    site.declare(KEYED)
    site.load("shop/sales", *EXPORTS, ("april.csv", "no,date,item,amount\n1,2025-04-01,jam,5\n"))
    assert "same no as quite different ones in export-2025-03-02.csv" in site.messages("no_open_questions")[0]


def test_a_second_download_with_no_key_is_asked_about(site):
    site.declare(KEYLESS)
    first, second = sales((1, "tea", 2), (2, "bun", 3)), sales((2, "bun", 3), (3, "rye", 4))
    site.load("shop/sales", ("sales.csv", first), ("sales (1).csv", second))
    [question] = site.messages("no_open_questions")
    assert "3 records, amount 9.00" in question and "4 records, amount 12.00" in question
    site.answer("merge", "--always")
    assert (site.rows(TOTAL), site.held()) == ([(3, 9)], [])


def test_a_date_that_reads_two_ways_is_asked_about(site):
    site.declare(KEYLESS)
    site.drop("shop/sales/a.csv", "date,item,amount\n03/04/2025,tea,2\n")
    site.attempt("shop")
    [question] = site.messages("no_open_questions")
    assert "from 03 Apr 2025" in question and "from 04 Mar 2025" in question
    site.answer("month-first")
    assert site.column("select date::text from stg_sales") == ["2025-03-04"]


def test_a_snapshot_ends_the_versions_that_it_changes_or_lacks(site):
    site.declare(
        'Feed("list", "A list.", columns=[Code("item", required=True), Exact("price")], key=["item"], withdraws="all")',
        'History("dim_prices", "Prices.", entity=["item"], tracked=["price"], snapshots_of="list")',
    )
    lists = {"list-2025-01-01.csv": "item,price\ntea,2\nbun,3\n", "list-2025-02-01.csv": "item,price\ntea,2.5\n"}
    site.load("shop/list", *lists.items())
    versions = site.rows("select item, price, month(effective_to), is_current from dim_prices order by all")
    assert [" ".join(map(as_text, row)) for row in versions] == ["BUN 3 2 false", "TEA 2 2 false", "TEA 2.5 12 true"]
