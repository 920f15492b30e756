import io
import json
import zipfile
from datetime import time, timedelta

import pytest
import yaml

from pipeline_assets import Books
from pipeline_assets.errors import UsageError
from pipeline_assets.scaffold.source import with_additions
from pipeline_assets_tests.readers.support import page, workbook

SALES = "Receipt No,Date,Item,Amount\nR-1,2025-03-13,Rye,4\nR-2,2025-03-14,Bun,6\n"


def new(site, content, *flags, name="sales.csv"):
    said = site.ask("new", "shop", "--from", str(site.write(name, content)), *flags)
    site.business = "shop"
    return said


def kinds(site, feed=0):
    return {column.name: type(column).__name__ for column in site.context().business.feeds[feed].columns}


def test_keep_warns_of_an_order_s_further_lines_unless_they_are_filled_down(site):
    orders = "Order,Date,Status,Quantity\n1,2025-03-13,paid,2\n1,2025-03-13,,1\n2,2025-03-14,void,4\n"
    assert "Status is empty in 1 row" in new(site, orders, "--keep", "Status=paid")
    assert "is empty" not in new(site, orders, "--feed", "lines", "--keep", "Status=paid", "--fill-down", "Status")
    site.build()
    assert site.value("select sum(quantity) from stg_lines") == 3


def metrics(site):
    names = [
        d["metric"]["name"]
        for d in yaml.safe_load_all((site.home.businesses / "shop/metrics.yml").read_text())
        if "metric" in d and d["metric"]["name"] != "record_count"
    ]
    [totals] = json.loads(site.ask("metrics", "shop", *names, "--format", "json"))
    return totals


@pytest.mark.parametrize(
    ("first", "later", "totals"),
    [
        (
            "Date,InvoiceNumber,Total,Amount due,LineAmount|2025-03-13,I-1,120,0,70|2025-03-13,I-1,120,0,50|"
            "2025-03-14,I-2,60,60,60",
            "",
            {"total": 180, "amount_due": 60, "line_amount": 180},
        ),
        ("Date,Receipt,Item,Amount|2025-03-13,R-1,Rye,4|2025-03-13,R-1,Bun,4", "", {"amount": 8}),
        (
            "Date,Transaction ID,Gross,Fee,Balance Impact|2025-03-13,1A,100,-3,Credit|2025-03-13,1A,100,0,Memo",
            "2025-04-13,2A,-30,0,Debit",
            {"gross": 70, "fee": -3},
        ),
        (
            "Date,Amount,Currency,Converted Amount,Converted Currency,Fee|2025-03-13,100,usd,100,usd,3|"
            "2025-03-14,50,eur,54,usd,2",
            "",
            {"amount_eur": 50, "amount_usd": 100, "converted_amount": 154},
        ),
        ("Date,Debit,Credit,Paid at|2025-03-13,500,,", "2025-04-13,,900,noon", {"debit": 500, "credit": 900}),
        ("Date,Type,Amount|2025-03-13,Debit,5", "2025-04-13,Credit,9", {"amount_credit": 9, "amount_debit": 5}),
        ("Date,Size,Method,Amount|2025-03-13,S,Credit,5", "2025-04-13,M,Cash,9", {"amount": 14}),
        (
            "Date,Type,Currency,Amount|2025-03-13,DR,EUR,1|2025-03-13,CR,EUR,2|2025-03-14,DR,USD,4",
            "2025-04-13,CR,USD,8",
            {"amount_eur_dr": 1, "amount_eur_cr": 2, "amount_usd_dr": 4, "amount_usd_cr": 8},
        ),
    ],
)
def test_each_amount_counts_once_and_with_its_own_kind(site, first, later, totals):
    new(site, first.replace("|", "\n") + "\n")
    if later:
        site.drop("shop/sales/later.csv", f"{first.partition('|')[0]}\n{later}\n")
    site.build()
    assert metrics(site) == totals


def test_a_status_that_the_first_files_lacked_is_noticed(site):
    new(site, "Date,Status,State,Amount\n2025-03-13,Paid,NY,5\n")
    site.load("shop/sales", ("later.csv", "Date,Status,State,Amount\n2025-04-13,Disputed,CA,9\n"))
    [message] = site.messages("status_is_known")
    assert "Disputed" in message and site.messages("state_is_known") == []


def test_a_key_is_named_but_never_taken(site):
    assert "If receipt_no is never used for another record" in new(site, SALES)
    assert site.context().business.feeds[0].key == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--key", "Item"], 'different rows for "Rye"'),
        (["--key", "Recipt No"], "Did you mean receipt_no"),
        (["--sum", "Item"], "columns of numbers"),
        (["--timezone", "Mars/Olympus"], "not a time zone"),
    ],
)
def test_a_flag_that_does_not_fit_writes_nothing(site, flags, said):
    with pytest.raises(UsageError, match=said):
        new(site, SALES + "R-3,2025-03-14,Rye,1\n", *flags)
    assert not site.home.businesses.exists() and not site.home.materials.exists()


def test_in_a_terminal_it_asks_what_it_cannot_know(site):
    answers = {"comes first": "month-first", "zone": "America/New_York", "the key": "id", "each file": "periods"}
    answers |= {"Points an amount": "no", "count in the totals": "no"}
    asked = []

    def prompt(question, choices):
        [(topic, answer)] = ((topic, answer) for topic, answer in answers.items() if topic in question)
        assert not choices or answer in choices
        asked.append(topic)
        return answer

    content = "id,Created (UTC),Status,Amount,Points\nA1,03/04/2025 02:00,Paid,5,7\nA2,03/05/2025 12:00,Failed,6,9\n"
    Books.new(site.root, "shop", [site.write("sales.csv", content)], prompt)
    site.build("shop")
    feed = site.context().business.feeds[0]
    assert (asked, feed.key, feed.withdraws) == (list(answers), ["id"], "by period")
    assert site.rows("select columns(*)::varchar from fct_daily_sales") == [("2025-03-03", "5.00000000", "1")]


def test_no_column_is_dropped_and_each_gets_its_kind(site):
    header = 'Сумма,金额,,Amount,Amount,Zip,Paid,Opened,Worked,Born,Due,"it\'s ""x"" \\ {{y}}",Select,Empty\n'
    new(site, header + "1,2,x,3,4,94107,yes,08:30,37:15,17/04/67,17/04/35,a,b,\n")
    site.build()
    assert kinds(site) == {
        **dict.fromkeys(["summa", "jin_e", "amount", "amount_2"], "Exact"),
        **dict.fromkeys(["column_3", "zip", "it_s_x_y", "select_value", "empty"], "Text"),
        "paid": "Boolean",
        "opened": "TimeOfDay",
        "worked": "Duration",
        "born": "Day",
        "due": "Day",
    }
    assert site.rows("select amount_2, column_3, paid, opened, worked, year(born), year(due) from stg_sales") == [
        (4, "x", True, time(8, 30), timedelta(hours=37.25), 1967, 2035)
    ]


def test_a_folder_of_files_loads_whole_whatever_each_needs(site):
    site.write("in/sales-01.csv", SALES)
    site.write("in/sales-02.csv", 'Receipt No,Date,Item,Amount,Note\nR-3,2025-04-13,"A \\"big\\", bun",1,x\n')
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("may.csv", SALES.replace("-03-", "-05-"))
    site.write("in/sales-03.zip", archive.getvalue())
    site.write("in/stock.csv", "Product,Shelf,On hand\nRye,A,3\n")
    site.write("in/read-me.pdf", "%PDF")
    assert "read-me.pdf is not a table" in site.ask("new", "shop", "--from", str(site.root / "in"))
    site.build("shop")
    assert site.rows("select count(*), sum(amount), count(note), (select count(*) from stg_stock) from stg_sales") == [
        (5, 21, 1, 1)
    ]


def test_a_workbook_s_summary_and_blocks_are_feeds_of_their_own(site):
    def fill(book):
        for name in ("Jan", "Feb", "Summary"):
            page(book, [["Item", "Amount"], ["Rent", 10 + 10 * (name == "Summary")]], name)
        blocks = [["In", None, None, "Out"], ["From", "Sum", None, "From", "Sum"], ["Job", 9, None, "Till", 5]]
        page(book, blocks, "Cash")

    new(site, workbook(fill), name="book.xlsx")
    site.build()
    assert site.rows("select source_sheet, amount from fct_book_totals order by 1") == [("Feb", 10), ("Jan", 10)]
    assert site.rows("select amount, in_sum, out_sum from stg_summary, stg_in, stg_out") == [(20, 9, 5)]


def test_a_second_feed_joins_the_business_with_its_metrics_and_its_test(site):
    new(site, SALES)
    new(site, SALES.replace(",4", ",40"), name="refunds.csv")
    with pytest.raises(UsageError, match="feed sales already"):
        new(site, SALES)
    site.build()
    [totals] = json.loads(site.ask("metrics", "shop", "amount", "refunds_amount", "--format", "json"))
    assert totals == {"amount": 10, "refunds_amount": 46}
    [test] = yaml.safe_load((site.home.businesses / "shop/tests/fct_daily_refunds.yml").read_text())
    assert [row["amount"] for row in (*test["given"]["stg_refunds"], *test["expect"])] == [1, 2, 4, 3, 4]


@pytest.mark.parametrize(
    "arguments",
    ["feeds=[1]", "feeds=[1,], tables=[]", "feeds=[\n(1)  # größe\n], tables=(),\n", "feeds=[] + [1]"],
)
def test_a_feed_is_added_however_the_business_is_written(arguments):
    source = f'from pipeline_assets.api import Business\n\nbusiness = Business("é", {arguments})\n'
    added = with_additions(source, "TWO = 2\n", ["TWO"], ["Table(\n'fct_x', '',\n).name"])
    made = {}
    exec(added.replace("business = Business(", "business = (lambda title, **given: given)("), made)
    assert made["business"] == {"feeds": [1, 2], "tables": ["fct_x"]}
