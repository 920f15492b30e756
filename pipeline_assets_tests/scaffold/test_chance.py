"""Rows and columns that only look like a balance, an invoice or an amount."""

import pytest

from pipeline_assets import Books

pytestmark = pytest.mark.long

ORDERS = "Date,Order no,Item,"


def started(site, *lines):
    Books.new(site.root, "shop", [site.write("sales.csv", "\n".join(lines).replace("@", "2025-03-13"))])
    site.build("shop")
    names = [name for name in site.books.metric_catalog().metrics if name != "record_count"]
    return {name: float(total) for name, total in site.books.metrics(*names).row(0, named=True).items()}


@pytest.mark.parametrize(
    ("lines", "sums"),
    [
        (["Date,Cost centre,Invoice no,Amount", "@,41,501,12", "@,52,501,12", "@,11,507,3"], {"amount": 27}),
        ([ORDERS + "Qty,Price,Total", "@,A1,Rye,2,3,6", "@,A1,Bun,2,3,6"], {"qty": 4, "total": 12}),
        ([ORDERS + "Amount", "@,A1,Rye,9", "@,A1,Bun,9", "@,A2,Tea,7", "@,A2,Egg,7"], {"amount": 32}),
        (
            [ORDERS + "Qty,Amount", "@,A1,Rye,1,9", "@,A1,Bun,4,9", "@,A2,Tea,2,7", "@,A2,Egg,1,7"],
            {"qty": 8, "amount": 16},
        ),
        (
            [ORDERS + "Qty,Total", "@,A1,Mug,2,54", "@,A1,Card,1,", "@,A1,Pen,1,", "@,A2,Mug,1,9"],
            {"total": 63, "qty": 5},
        ),
        (["Date,Class,Class name,Cost", "@,1005,Tools,7", "@,2320,Vans,9"], {"cost": 16}),
        (["Date,Rent", *(f"@,{650 + 90 * flat}" for flat in range(7))], {"rent": 6440}),
        (["Date,QC Status,Garden Centre", "@,Passed,120", "@,Failed,75"], {"garden_centre": 195}),
        (["Date,Card Debit/Credit,Amount", "@,Debit,6", "@,Credit,20"], {"amount_credit": 20, "amount_debit": 6}),
        (["Date,Qty,Final unit price", "@,2,3", "@,1,5"], {"qty": 3, "amount": 11}),
        (["Date,Amount,Foreign Currency", "@,75,82.00 USD", "@,9,9.50 CHF"], {"amount": 84}),
        (["Income,120", "Expenses,12", "", "Date,Item,Amount", "@,Tea,5", "@,Hall,7"], {"amount": 12}),
        (
            ["Date,Invoice no,Invoice amount,Paid", "@,I-1,50,50", "2025-03-20,I-1,50,50"],
            {"invoice_amount": 50, "paid": 100},
        ),
        (
            [ORDERS + "Qty,Total", "@,A1,,3,54", "@,A1,Stove,1,", "@,A1,Fuel,2,", "@,A2,Tent,1,48"],
            {"total": 102},
        ),
        (["Date,Mileage,Fuel", *(f"@,{54000 + 97 * day},{7 - day % 2}" for day in range(6))], {"fuel": 39}),
        (["Date,Usage,Units", "@,3,kWh", "@,2,therms", "@,4,kWh"], {"usage_kwh": 7, "usage_therms": 2}),
        (["#,Date,Company,Time (min)", "160,@,7001,60", "104,@,7003,15"], {"time_min": 75}),
    ],
)
def test_its_sums(site, lines, sums):
    assert started(site, *lines) == sums


def test_a_column_with_a_few_hours_is_no_balance_that_leaves_out_the_other_days(site):
    days = ["1,,7", "2,2,6", *["3,,5", "7,,1"] * 5, "4,2,4", *["6,,2"] * 4, "4,2,4"]
    assert started(site, "Date,Roof,Door,Wall", *(f"@,{day}" for day in days)) == {"roof": 85, "door": 6, "wall": 59}


def test_income_is_not_added_to_a_file_that_had_only_spending(site):
    assert started(site, "Date,Type,Amount", "@,Purchase,20") == {"amount": 20}
    site.drop("shop/sales/b.csv", "Date,Type,Amount\n2025-04-13,Income,50\n")
    assert "type is Income have amount above zero" in "".join(outcome.failure for outcome in site.attempt().values())


def test_a_voucher_s_further_lines_have_its_date(site):
    started(site, "Date,Account,Vch No,Debit,Credit", "@,Ana,S1,11,", ",Sales,,,11", "@,Bo,S2,23,", ",Sales,,,23")
    assert site.rows("select count(*) from stg_sales where date = '2025-03-13'") == [(4,)]


def test_dated_totals_for_each_currency_below_a_blank_line(site):
    lines = ["@,Ramen,Food,JPY,20", "@,Bikes,Hire,JPY,-15", "@,Visa,Fees,INR,-31", ""]
    totals = ["@,Total balance, ,JPY,5", "@,Total balance, ,INR,-31"]
    sums = started(site, "Date,Text,Kind,Currency,Amount", *lines, *totals)
    assert (sums, site.column("select proof from raw_files")) == ({"amount_inr": -31, "amount_jpy": 5}, ["proved"])


@pytest.mark.parametrize("header", ["Places,Present,Absent", "Budget,Balance,Spent"])
def test_what_is_left_in_each_row_is_no_running_balance(site, header):
    taken = [0, 7, 10, 9, 2, 0, 5, 8, 2, 7, 6, 0, 6, 2, 5]
    lines = (f"2025-03-{day:02},30,{30 - count},{count}" for day, count in enumerate(taken, 1))
    assert list(started(site, f"Date,{header}", *lines).values())[-1] == sum(taken)
    assert site.rows("select status, proof from raw_files") == [("loaded", "unproved")]


@pytest.mark.parametrize(("header", "march"), [("Year,Month,Day", "3"), ("Jahr,Monat,Tag", "Mar")])
def test_a_date_in_three_columns(site, header, march):
    assert started(site, f"{header},Amount", f"2025,{march},2,7", f"2025,{march},4,9") == {"amount": 16}
    assert site.rows("select date::varchar, amount from fct_daily_sales order by 1") == [
        ("2025-03-02", 7),
        ("2025-03-04", 9),
    ]


def test_a_sort_code_is_no_date_and_settles_no_order(site):
    rows = "".join(f"{day}/05/2025,'11-22-33,{amount}\n" for day, amount in (("01", 5), ("05", 7), ("11", 2)))
    Books.new(site.root, "shop", [site.write("bank.csv", "Date,Sort Code,Amount\n" + rows)])
    site.build("shop")
    assert site.books.questions()[0].answers == ["day-first", "month-first"]


def test_what_is_owed_on_each_order_is_no_running_balance(site):
    rows = "".join(f"2025-03-1{day},100,1400,1500,1500\n" for day in range(3, 7)) + "2025-03-17,100,600,1700,1700\n"
    Books.new(site.root, "shop", [site.write("orders.csv", "Date,Shipping,Price,Total,Outstanding Balance\n" + rows)])
    assert not site.context("shop").business.feeds[0].balance
