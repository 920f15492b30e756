"""What `pipeline new` adds up, in its first file and in the next."""

import json
from datetime import date

import pytest

from pipeline_assets import Books
from pipeline_assets_tests.readers.support import page, workbook


def dated(header, rows, month=3):
    return f"Date,{header}\n" + "".join(f"2025-{month:02}-{13 + at},{row}\n" for at, row in enumerate(rows))


def test_an_invoice_counts_once_and_is_not_booked_to_one_of_its_lines(site):
    header = "Invoice no,Date,Customer,Item,Total,Line amount\n"
    started = Books.new(site.root, "shop", [site.write("sales.csv", f"{header}I-1,2025-03-13,Ana,Rye,20,20\n")])
    assert "sales: total, once for each Invoice no, adds up to 20.00." in started.totals
    site.load("shop/sales", ("b.csv", f"{header}I-2,2025-04-13,Bo,Rye,50,30\nI-2,2025-04-13,Bo,Bun,50,20\n"))
    assert site.books.metrics("total", by="customer").rows() == [("Ana", 20), ("Bo", 50)]
    assert site.books.metrics("total", by="item").rows() == [("Rye", 20), ("Several", 50)]

    site.drop("shop/sales/c.csv", f"{header}I-3,2025-05-13,Bo,Rye,33,30\nI-3,2025-05-13,Bo,Bun,22,20\n")
    assert "I-3 has lines that differ in total" in site.attempt()["int_sales_invoices"].failure
    assert site.books.metrics("total").item() == 70


def test_it_shows_each_sum_by_each_column_with_few_values(site):
    rows = ["In,Paid,10", "Out,Paid,4", "In,Failed,500"]
    started = Books.new(site.root, "shop", [site.write("sales.csv", dated("Way,Status,Amount", rows))])
    assert started.totals == ["sales: amount has no one total.", "  by way: In 10.00; Out 4.00"]


def test_people_and_firms_are_names_which_an_alias_can_merge(site):
    rows = ["#1,Lucia Banze,ana@example.org,Rye,4", "#2,Lúcia Banze,rui@example.org,Bun,6"]
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Name,Customer name,Contact,Item name,Amount", rows))])
    [feed] = site.context("shop").business.feeds
    assert [column.name for column in feed.columns if column.privacy == "name"] == ["customer_name"]


def test_a_renamed_column_is_one_column(site):
    files = [
        site.write(f"sales-{m}.csv", dated(f"{name},Amount", ["Rye,4"], m)) for m, name in [(3, "Item"), (4, "Product")]
    ]
    Books.new(site.root, "shop", files)
    site.build("shop")
    assert site.column("select item from stg_sales") == ["Rye", "Rye"]


@pytest.mark.parametrize(
    ("answer", "sums"),
    [("yes", {"amount": 14}), ("apart", {"amount_masuk": 10, "amount_keluar": 4}), ("without Keluar", {"amount": 10})],
)
def test_in_a_terminal_it_asks_whether_all_values_count(site, answer, sums):
    def prompt(question, answers):
        return answer if "Keluar 4.00; Masuk 10.00" in question else answers[0]

    Books.new(site.root, "shop", [site.write("sales.csv", dated("Arah,Amount", ["Masuk,10", "Keluar,4"]))], prompt)
    site.build("shop")
    assert site.books.metrics(*sums).row(0, named=True) == sums


def test_a_first_refund_with_no_sign_is_not_added_to_the_sales(site):
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Type,Amount", ["Sale,10", "Sale,5"]))])
    site.build("shop")
    site.drop("shop/sales/later.csv", dated("Type,Amount", ["Refund,4"], month=4))
    assert "type is Refund have amount above zero" in site.attempt()["stg_sales"].failure
    assert site.books.metrics("amount").item() == 15


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("Date,Amount\n2025-03-13,1\n,2\n2025-04-14,4\n,8\n", [3, 12]),
        ("Order ID,Date,Amount\nA1,2025-03-14,1\nA2,2025-03-13,2\nA2,,4\n", [6, 1]),
        ("Date,Item,Amount\n----,----,------\n2025-03-13,Rye,1\n2025-03-14,Bun,2\n****,,\n", [1, 2]),
        (
            "Date,Amount\n2025-03-13,1\n2025-03-14,2\nWeek 11,3\n2025-03-17,4\n2025-03-18,8\n2025-03-19,9\n",
            [1, 2, 4, 8, 9],
        ),
        ("Date,Payee,Other,Amount\n20250313,Rent,A,7\n20250314,Total,,5\n20250315,Tax,B,1\n", [7, 5, 1]),
        (
            "Date,Amount,Balance\n2025-03-13,15,15\n2025-03-14,12,27\n2025-03-15,4,31\nTotal for Amy,31,\n"
            "2025-03-16,70,70\n2025-03-17,-5,65\nTotal for Bo,65,\n",
            [15, 12, 4, 70, -5],
        ),
        (",Date,Amount\nAmy,,\n,2025-03-13,1\n,2025-03-14,2\nTotal for Amy,,3\nBob,,\n,2025-03-15,4\n", [1, 2, 4]),
        ('Date,Payee,Amount,Address\n2025-03-13,New Balance,7,"A\nB"\n2025-03-14,Uber,5,"C\nD"\n', [7, 5]),
        ("The day of the order,What the guest paid for it\nDate,Amount\n2025-03-13,1\n2025-03-14,2\n", [1, 2]),
        ("EXTF,20250328101112,0,0\nDate,Item,Note,Amount\n2025-03-13,Rye,a,1\n2025-03-14,Bun,b,2\n", [1, 2]),
    ],
    ids=[
        *(
            "a date once a day",
            "a date once an order",
            "ruled lines",
            "a week's total",
            "a payee called Total",
            "a balance for each section",
        ),
        *("headings in their own column", "line breaks", "a row of descriptions", "a line about the export"),
    ],
)
def test_each_row_counts_on_its_day(site, text, days):
    Books.new(site.root, "shop", [site.write("sales.csv", text)])
    site.build("shop")
    assert site.column("select sum(amount) from stg_sales group by date order by date") == days
    assert not site.rows("from err_sales")


def test_a_file_with_semicolons_borrows_no_decimal_point_from_one_with_commas(site):
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Amount", ["10.50", "5.25"]))])
    site.load("shop/sales", ("b.csv", "Date;Amount\n2025-04-13;1.200\n"))
    assert [question.answers for question in site.books.questions()] == [["decimal-point", "decimal-comma"]]


def test_the_page_says_what_its_totals_lack_or_may_not_want(site):
    header = "Status,Currency,Amount"
    first = dated(header, ["Paid,EUR,10\n,Paid,EUR,7", "Paid,EUR,5"])
    Books.new(site.root, "shop", [site.write("sales.csv", first)])
    site.drop("shop/sales/later.csv", dated(header, ["Lost,EUR,9", "Paid,USD,50"], month=4))
    site.build("shop", reports=True)
    said = " ".join(f"{notice.text} {notice.advice}" for notice in site.books.page().notices)
    for expected in ("USD is a new currency, and is in no metric.", "Lost is a new status", "1 record with no date"):
        assert expected in said


@pytest.mark.parametrize(("answer", "total"), [("yes", 13.75), ("no", 1375)])
def test_it_asks_whether_whole_amounts_in_json_are_cents(site, answer, total):
    charges = [{"date": "2025-03-13", "amount": amount, "currency": "usd"} for amount in (1050, 325)]
    file = site.write("charges.json", json.dumps(charges))
    Books.new(site.root, "shop", [file], lambda question, answers: answer if "cents" in question else [*answers, ""][0])
    site.build("shop")
    assert site.books.metrics("amount").item() == total


@pytest.mark.parametrize(
    "rows",
    [
        "2025-03-13,Rye,1\n2025-03-14,Bun,14\n,Total,15\n,Put aside,6\n",
        "2025-03-13,Rye,1\n2025-03-14,Bun,14\n\n,Target,600\n",
        "Reserved,Oil,9\n2025-03-14,Bun,9\n2025-03-14,Egg,5\n2025-03-13,Rye,1\n",
        "2025-03-13,Rye,1\n,Oil,2\n2025-03-14,Bun,4\n,Egg,8\n,Total,15\n,Put aside,6\n",
    ],
    ids=["below the total", "below a gap", "not booked yet", "with a date once a day"],
)
def test_an_undated_row_at_an_end_of_the_table_is_rejected(site, rows):
    Books.new(site.root, "shop", [site.write("sales.csv", f"Date,Item,Amount\n{rows}")])
    site.build("shop")
    assert site.books.metrics("amount").item() == 15
    assert site.column("select kept from err_sales") == [False]


def test_with_a_key_a_typo_in_an_amount_leaves_the_earlier_one_standing(site):
    Books.new(site.root, "shop", [site.write("sales.csv", dated("No,Amount", ["A,10", "B,20"]))], key="No")
    site.build("shop")
    site.load("shop/sales", ("sales.csv", dated("No,Amount", ["A,10", "B,2O"])))
    assert site.books.metrics("amount").item() == 30 and site.column("select kept from err_sales") == [False]


def test_sheets_of_income_and_of_expenses_are_not_added_up(site):
    rows = [["Date", "Item", "Amount"], ["2025-03-13", "Rye", 5], ["2025-03-14", "Bun", 2]]
    book = workbook(lambda book: [page(book, rows, name) for name in ("Income", "Expenses")])
    Books.new(site.root, "shop", [site.write("trade.xlsx", book)])
    site.build("shop")
    assert site.books.metrics("amount", "expenses_amount").row(0) == (7, 7)


def test_counts_of_stock_are_not_added_up(site):
    Books.new(site.root, "shop", [site.write("stock-2025-03-28.csv", "Item,On hand,Value\nRye,4,8\nBun,3,9\n")])
    site.load("shop/stock", ("stock-2025-04-28.csv", "Item,On hand,Value\nRye,4,8\nBun,3,6\n"))
    assert site.rows("select count(*), sum(on_hand) from stg_stock") == [(2, 7)]


def test_a_cash_book_that_is_balanced_off_is_proved(site):
    rows = ["Balance b/f,500.10,", "Rye,41.20,", "Rent,,90.35", "Balance c/f,,450.95"]
    Books.new(site.root, "shop", [site.write("cash.csv", dated("Text,In,Out", rows) + ",Total,541.30,541.30\n")])
    site.build("shop")
    assert site.column("select proof from raw_files") == ["proved"]


@pytest.mark.parametrize(("later", "net"), [(["-8,463", "-2,461"], 461), (["-8,313", "-2,311"], 311)])
def test_a_pending_line_counts_until_the_next_download_passes_over_it(site, later, net):
    rows = ["500,500", "-20,480", "-9,471", "-150,"]
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Amount,Balance", rows))])
    site.build("shop")
    assert site.books.metrics("net").item() == 321
    site.load("shop/sales", ("later.csv", dated("Amount,Balance", later, month=4)))
    assert site.books.metrics("net").item() == net and not site.messages("balance_continues")
    site.books.forget("shop/sales/later.csv")
    site.build()
    assert site.books.metrics("net").item() == 321


@pytest.mark.parametrize(("days", "is_refused"), [([(2, 3), (10, 3)], True), ([(3, 2), (3, 10)], False)])
@pytest.mark.parametrize("name", ["a.xlsx", "a.csv"])
def test_dates_that_a_spreadsheet_has_turned_round_are_refused(site, days, is_refused, name):
    site.declare('Feed("sales", "Sales.", columns=[Day("date"), Exact("amount")])')
    rows = [["date", "amount"], *([date(2025, *day), 1] for day in days), ["27/03/2025", 1]]
    text = "".join(f"{day},{amount}\n" for day, amount in rows)
    site.load("shop/sales", (name, text if name == "a.csv" else workbook(lambda book: page(book, rows))))
    assert any("day and month swapped" in message for message in site.messages()) == is_refused


@pytest.mark.parametrize(
    "content",
    [
        "Date,Item,Amount\nIncome,,\n2025-03-13,Fees,50\nExpenses,,\n2025-03-14,Hall,20\n2025-03-15,Tea,3\n",
        "Item,Amount\nINCOME:,\nFees,50\nRaffle,7\nEXPENSES:,\nHall,20\n",
        "Item,Amount\nFees,50\nRaffle,7\nTotal income,57\nHall,20\nTea,3\nTotal expenses,23\n",
    ],
)
def test_income_and_expenses_under_one_header_are_not_added_together(site, content):
    said = site.ask("new", "shop", "--from", str(site.write("club.csv", content)))
    assert "so amount is not added up" in " ".join(said.split())
    assert "amount" not in "".join(file.read_text() for file in site.root.glob("businesses/shop/*.[sy][qm]l"))


def test_a_price_with_no_quantity_stops_the_run_until_its_meaning_is_declared(site):
    Books.new(site.root, "shop", [site.write("jobs.csv", dated("Job,Qty,Price", ["Tyre,2,40", "Repair,,95"]))])
    assert 'convert="coalesce(qty, 1)"' in site.attempt("shop")["stg_jobs"].failure
    declaration = site.home.businesses / "shop/business.py"
    declaration.write_text(declaration.read_text().replace('Exact("qty"', 'Exact("qty", convert="coalesce(qty, 1)"'))
    site.build()
    assert site.books.metrics("amount").item() == 175


def test_a_ditto_mark_is_the_date_above_it(site):
    rows = [["Date", "Amount"], [date(2025, 3, 31), 1], ['"', 2], ['"', 4], [date(2025, 4, 13), 8], ['"', 16]]
    Books.new(site.root, "shop", [site.write("farm.xlsx", workbook(lambda book: page(book, rows)))])
    site.build("shop")
    assert site.books.metrics("amount", by=["month"])["amount"].to_list() == [7, 24]


def test_a_budget_is_a_feed_of_its_own_and_other_sheets_split_the_total(site):
    def fill(book):
        for name, amount in [("North", 1), ("South", 2), ("Budget", 70)]:
            page(book, [["Date", "Amount"], [date(2025, 3, 13), amount]], name)

    started = Books.new(site.root, "shop", [site.write("club.xlsx", workbook(fill))])
    assert "  by sheet: North 1.00; South 2.00" in started.totals
    site.build("shop")
    assert site.books.metrics("amount", by=["source_sheet"]).rows() == [("North", 1), ("South", 2)]


def test_the_first_file_with_a_new_column_is_named(site):
    Books.new(site.root, "shop", [site.write("till.csv", dated("Cash", ["1"]))])
    site.build("shop")
    notes = [site.load("shop/till", (f"{m}.csv", dated("Cash,Clerk", ["1,Ann"], m)))["raw_till"].notes for m in (4, 5)]
    assert "Clerk" in notes[0][0] and not notes[1]


def test_a_block_that_is_pasted_with_its_total_is_asked_about(site):
    week = dated("Item,Amount", ["Tea,2.10", "Rye,4.35", "Egg,6.20", "Bun,3.15"]) + "Total,,15.80\n"
    Books.new(site.root, "shop", [site.write("sales.csv", week + week.partition("\n")[2])])
    site.build("shop")
    site.answer("merge")
    assert float(site.books.metrics("amount").item()) == 15.8


STATEMENT = dated("Text,Amount,Balance", ["Wages,2000,2100", "Tea,-3,2097", "Rent,-800,1297", "Food,-41,1256"])


def test_a_closing_balance_is_compared_with_lines_that_are_in_no_order_within_their_day(site):
    Books.new(site.root, "shop", [site.write("bank.csv", STATEMENT)])
    lines = ["13,Pay,44,1300", "14,Jam,-7,1288", "14,Egg,-5,1295", "15,Oil,-8,1280"]
    april = "Date,Text,Amount,Balance\n" + "".join(f"2025-04-{line}\n" for line in lines) + ",Closing balance,,900\n"
    site.load("shop/bank", ("april.csv", april))
    assert site.held() == ["shop/bank/april.csv"]


def test_a_first_line_whose_date_is_mended_does_not_count_twice(site):
    Books.new(site.root, "shop", [site.drop("shop/bank/bank.csv", STATEMENT.replace("03-13", "02-13"))])
    site.build("shop")
    site.load("shop/bank", ("bank.csv", STATEMENT + "2025-03-20,Jam,-6,1250\n"))
    site.answer("replace")
    assert site.books.metrics("money_in").item() == 2000


@pytest.mark.parametrize(
    ("lines", "total"),
    [
        (["Ana,R-1,13,115,100", "Ana,R-1,14,115,100", "Ben,R-9,15,345,200", "Ben,R-9,15,345,100"], 575),
        pytest.param(["Ana,R-1,13,115,100", "Ben,R-1,13,115,100"], 230, marks=pytest.mark.long),
        (["Ana,R-1,13,92,80", "Ben,,15,345,200", "Ben,,15,345,100", *["Cy,,15,23,20"] * 2], 483),
    ],
)
def test_a_bill_is_known_by_its_party_its_number_and_its_own_date(site, lines, total):
    rows = (",".join([*cells[:2], f"2025-03-{cells[2]}", *cells[3:]]) for cells in (line.split(",") for line in lines))
    content = "Contact name,Invoice number,Invoice date,Total,Line amount\n" + "\n".join(rows)
    assert f"adds up to {total}.00" in site.ask("new", "shop", "--from", str(site.write("bills.csv", content)))
    site.build("shop")
    assert site.books.metrics("total").item() == total


def test_totals_do_not_go_by_the_start_of_the_files_period(site):
    text = "Settlement start date,Posted date,Amount\n2025-02-20,2025-03-13,4\n2025-02-20,2025-03-14,5\n"
    Books.new(site.root, "shop", [site.write("sales.csv", text)])
    assert site.context("shop").business.feeds[0].day == "posted_date"


def test_failed_rows_are_left_out_though_only_some_files_have_a_status(site):
    old, new = (
        dated("Item,Shop,Amount", ["Rye,N,4"]),
        dated("Item,Shop,Amount,Status", ["A,N,1,Paid", "B,N,9,Failed"], 4),
    )
    Books.new(site.root, "shop", [site.write("sales-03.csv", old), site.write("sales-04.csv", new)])
    site.build("shop")
    assert site.books.metrics("amount").item() == 5


@pytest.mark.parametrize(
    ("day", "sums"), [(13, {"total_myynti": 53.5, "total_rivi": 53.5}), (14, {"total": 107})], ids=["steps", "parts"]
)
def test_rows_that_repeat_a_receipts_day_and_amount_are_not_added_to_it(site, day, sums):
    sales = [f"2025-03-13,{row}\n" for row in ("R1,Myynti,38.5", "R2,Myynti,11", "R3,Myynti,4")]
    lines = [f"2025-03-{day},{row}\n" for row in ("R1,Rivi,22", "R1,Rivi,16.5", "R2,Rivi,11", "R3,Rivi,4")]
    Books.new(site.root, "shop", [site.write("sales.csv", "".join(["Date,Receipt,Laji,Total\n", *sales, *lines]))])
    site.build("shop")
    assert site.books.metrics(*sums).row(0, named=True) == sums
