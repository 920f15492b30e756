import zipfile
from datetime import datetime

import openpyxl
import pytest

from pipeline_assets import Books
from pipeline_assets.errors import UsageError
from pipeline_assets.service import workbook
from pipeline_assets_tests.site import Site

FEED = """Feed("sales", "Sales.", day="day", columns=[
    Day("day", required=True), Text("item"), Exact("amount", unit="EUR", required=True)])"""


def sheets_of(path):
    rows = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}
    return {name: [dict(zip(own[0], row, strict=True)) for row in own[1:]] for name, own in rows.items()}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("shop"))
    site.declare(FEED)
    site.drop("shop/sales/a.csv", "day,item,amount\n2025-02-13,=1+1,10.10\n2025-03-13,<r>x</r>,20.20\nTotal,,30.30\n")
    site.drop("shop/sales/b.csv", "day,item,amount\n2025-03-14,Bun,1O\n2025-03-15,Jam,x\n2025-04-13,Rye,4\n")
    site.build()
    site.books.fix("shop/sales/b.csv:2", {"amount": "10"}, why="=a letter O")
    site.build()
    return site


def test_months_lines_and_files_add_up_to_each_other(shop, tmp_path):
    assert "Lines: 4 rows" in shop.ask("export", "shop", str(tmp_path / "books.xlsx"))
    sheets = sheets_of(tmp_path / "books.xlsx")
    months = [(row["Month"], row["Amount, EUR"], row["Lines"]) for row in sheets["By month"]]
    assert months == [
        (datetime(2025, 2, 1), 10.1, 1),
        (datetime(2025, 3, 1), 30.2, 2),
        (datetime(2025, 4, 1), 4, 1),
        ("Total", 44.3, 4),
    ]
    assert [tuple(row.values()) for row in sheets["Lines"][:2]] == [
        (datetime(2025, 2, 13), "=1+1", 10.1, "shop/sales/a.csv", None, 2),
        (datetime(2025, 3, 13), "<r>x</r>", 20.2, "shop/sales/a.csv", None, 3),
    ]
    wanted = "Proof", "Rows read", "Accepted", "Rejected", "Replaced or set aside", "Amount, EUR", "Lines"
    assert [tuple(map(row.get, wanted)) for row in sheets["Files"]] == [
        ("proved", 3, 2, 0, 1, 30.3, 2),
        ("unproved", 3, 2, 1, 0, 14, 2),
        (None, 6, 4, 1, 1, 44.3, 4),
    ]
    assert [(row["Line"], row["As written"]) for row in sheets["Rejected"]] == [(3, "2025-03-15,Jam,x")]
    assert [(row["Line"], row["Why"]) for row in sheets["Fixes"]] == [(2, "=a letter O")]
    with zipfile.ZipFile(tmp_path / "books.xlsx") as book:
        assert not any(b"<f>" in book.read(part) for part in book.namelist())


def test_a_period_keeps_its_own_lines_files_and_rejected_rows(shop, tmp_path):
    shop.books.export(tmp_path / "april.xlsx", first="2025-04-01")
    sheets = sheets_of(tmp_path / "april.xlsx")
    assert [row["File"] for row in sheets["Files"]] == ["shop/sales/b.csv", "Total"] and not sheets["Rejected"]
    assert [sheets[name][-1]["Amount, EUR"] for name in ("By month", "Lines", "Files")] == [4, 4, 4]


@pytest.mark.parametrize(
    ("name", "days", "message"),
    [
        ("books.csv", (), "must end in .xlsx"),
        ("materials/shop/sales/books.xlsx", (), "another folder"),
        ("books.xlsx", ("2025-04-01", "2025-03-01"), "is after the last"),
        ("books.xlsx", (), r"Lines would have 4 rows, and a sheet holds 3.*--from.*\"from stg_sales\" -o lines.csv"),
    ],
)
def test_what_can_t_be_written_is_refused_with_the_way_out(shop, monkeypatch, name, days, message):
    monkeypatch.setattr(workbook, "XLSX_ROWS", 3)
    with pytest.raises(UsageError, match=message):
        shop.books.export(shop.root / name, *days)
    assert not (shop.root / name).exists()


def test_masked_names_stay_masked(samples, tmp_path):
    Books(samples.root, "wind").export(tmp_path / "wind.xlsx", "2024-04-02", "2024-04-03")
    sheets = sheets_of(tmp_path / "wind.xlsx")
    assert sheets["Maintenance lines"][0]["Technician id"] and sheets["Rejected"]
    assert "Sample Technician" not in repr(sheets)


@pytest.mark.long
def test_a_lone_account_is_named_after_its_feed(site):
    lines = "Date,Description,Paid out,Paid in,Balance\n2025-03-13,Wages,,20.00,21.00\n2025-03-14,Rent,8.00,,13.00\n"
    Books.new(site.root, "shop", [site.write("bank.csv", lines)])
    site.build("shop")
    site.books.export(site.root / "books.xlsx")
    [month] = sheets_of(site.root / "books.xlsx")["Balances"]
    assert (month["Account"], month["Opening"], month["Closing"]) == ("Bank", 1, 13)


def test_a_bad_cell_among_months_across_is_one_rejected_row(site, tmp_path):
    site.declare(FEED)
    site.write("pipeline.toml", """[[layouts]]\nfeed = "shop/sales"\nunpivot = { amount = "(?P<day>... 2025)" }\n""")
    site.load("shop/sales", ("plan.csv", "item,Jan 2025,Feb 2025,Mar 2025\nRent,10,x,12\nFood,1,2,3\n"))
    site.ask("export", "shop", str(tmp_path / "books.xlsx"))
    sheets = sheets_of(tmp_path / "books.xlsx")
    assert [(row["Line"], row["Day"]) for row in sheets["Rejected"]] == [(2, datetime(2025, 2, 1))]
    assert (sheets["Files"][0]["Accepted"], sheets["Files"][0]["Rejected"]) == (5, 1)


@pytest.mark.long
def test_it_says_what_a_total_lacks_and_keeps_a_column_named_like_ours(site, tmp_path):
    site.declare(FEED.replace(", required=True)]", '), Code("product_key")]'))
    site.load(
        "shop/sales", ("a.csv", "day,item,amount,product_key\n2025-02-13,a,1,K\n2025-02-14,b,2,K\n2025-02-15,c,,K\n")
    )
    site.books.export(tmp_path / "books.xlsx")
    sheets = sheets_of(tmp_path / "books.xlsx")
    assert {"Business": "Amount, EUR: lines with no value, which the total lacks", "Shop": 1} in sheets["About"]
    assert sheets["Lines"][0]["Product key"] == "K"


@pytest.mark.long
def test_an_account_with_no_lines_in_the_period_keeps_its_balance(site, tmp_path):
    lines = (
        "Account,Date,Amount,Balance\nSavings,2025-01-13,5,505\nSavings,2025-01-14,7,512\nSavings,2025-01-15,1,513\n"
    )
    lines += "Current,2025-01-13,9,19\nCurrent,2025-02-13,-2,17\nCurrent,2025-02-14,-4,13\n"
    site.ask("new", "shop", "--from", str(site.write("bank.csv", lines)))
    site.build("shop")
    site.books.export(tmp_path / "books.xlsx", first="2025-02-01")
    balances = sheets_of(tmp_path / "books.xlsx")["Balances"]
    assert [(row["Opening"], row["Closing"]) for row in balances] == [(19, 13), (513, 513)]
