"""A sheet with a column for each month, whose next month must count too."""

from datetime import date

import pytest

from pipeline_assets_tests.readers.support import page, workbook
from pipeline_assets_tests.scaffold.test_new import kinds, new

BY_MONTH = "select strftime(date, '%Y-%m'), sum(amount) from stg_plan group by 1 order by 1"


def sheet(months):
    rows = [["Item", "Deposit", *months, "Year"]]
    rows += [[item, 7, *[amount] * len(months), amount * len(months)] for item, amount in [("Rent", 800), ("Gas", 45)]]
    return [*rows, ["Total", 14, *[845] * len(months), 845 * len(months)]]


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "months"),
    [
        ("plan.csv", ["Jan 2025", "Feb 2025", "Mar 2025", "Apr 2025"]),
        ("plan 2025.csv", ["January", "February", "March", "April"]),
        pytest.param("plan 2025.csv", ["Jan. 25", "Feb. 25", "Mär. 25", "Apr. 25"], marks=pytest.mark.long),
        pytest.param("plan.csv", ["2025-01", "2025-02", "2025-03", "2025-04"], marks=pytest.mark.long),
        pytest.param("plan.xlsx", [date(2025, month, 1) for month in (1, 2, 3, 4)], marks=pytest.mark.long),
    ],
)
def test_each_cell_is_a_record_and_a_later_month_counts(site, name, months):
    def saved(rows):
        return workbook(lambda book: page(book, rows)) if name.endswith("xlsx") else as_csv(rows)

    assert "Deposit and Year" in new(site, saved(sheet(months[:3])), name=name)
    site.build()
    site.load("shop/plan", (name, saved(sheet(months))))
    assert site.rows(BY_MONTH) == [(f"2025-0{month}", 845) for month in (1, 2, 3, 4)]
    assert site.column("select distinct proof from raw_files") == ["proved"] and site.messages() == []


@pytest.mark.parametrize(
    ("name", "months", "flags"),
    [
        ("plan.csv", ["Mar 24", "Mar 25"], []),
        ("plan.csv", ["Jan", "Feb"], []),
        ("plan 2025.csv", ["Jan 15", "Feb 15"], []),
        ("plan.csv", ["Jan 2025", "Feb 2025", "1 to 15 Mar 2025"], []),
        ("closing balances.csv", ["Jan 2025", "Feb 2025"], []),
        ("plan 2025.csv", ["Apr", "May"], []),
        ("plan 2025-26.csv", ["Jan", "Feb"], []),
        ("plan.csv", ["Jan 2025", "Feb 2025"], ["--key", "Item"]),
    ],
)
def test_months_stay_columns_where_records_could_be_wrong_or_a_flag_says_so(site, name, months, flags):
    new(site, as_csv(sheet(months)), *flags, name=name)
    assert "date" not in kinds(site)


def test_income_and_expenses_under_their_headings_make_no_one_total(site):
    rows = "Item,Jan,Feb\nINCOME,,\nSalary,3000,3100\nEXPENSES,,\nRent,800,810\n"
    rows += "".join(f"Bill {name},{at + 20},{at * 7 + 31}\n" for at, name in enumerate("ABCDEFGHIJKL"))
    assert "amount is not added up" in new(site, rows, name="plan 2025.csv")


@pytest.mark.long
@pytest.mark.parametrize("is_gone", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_later_column_of_numbers_is_told_to_the_owner_until_it_is_declared(site, is_gone):
    feed = 'Feed("sales", "Sales.", columns=[Text("item"), Exact("amount"){}])'
    site.declare(feed.format(""))
    later = "item,amount,till,tip,note,zip\nbun,5,2,1.50,thanks,94107\n"
    site.load("shop/sales", ("a.csv", "item,amount,till\nrye,4,1\n"), ("b.csv", later))
    site.books.run()
    [message] = site.messages("nothing_passed_over")
    assert "column tip is new" in message and "column tip is new" in site.home.report("shop").read_text()
    if is_gone:
        (site.root / "materials/shop/sales/b.csv").unlink()
    site.declare(feed.format(', Text("note", may_be_absent=True)'))
    site.build()
    assert site.messages("nothing_passed_over") == [message]
    site.declare(feed.format(', Exact("tip", may_be_absent=True)'))
    site.build()
    assert site.messages("nothing_passed_over") == []
