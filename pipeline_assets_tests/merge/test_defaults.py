"""Files that could change a total in silence. Each is held, and gives the right total once it is answered."""

import io
import json
import re

import pytest
import xlsxwriter

from pipeline_assets.errors import PipelineError
from pipeline_assets_tests.site import CHANGES, REGISTER, REPOSITORY, SCADA

COLUMNS = 'Day("date", required=True), Text("item", required={}), Exact("amount")'
KEYLESS = f'Feed("sales", "Sales.", day="date", columns=[{COLUMNS.format(False)}])'
KEYED = f'Feed("sales", "Sales.", day="date", key=["item"], columns=[{COLUMNS.format(True)}])'
TOTAL = "select count(*), sum(amount) from stg_sales"


def sales(numbers, amount=10, day=None):
    return "date,item,amount\n" + "".join(f"2025-03-{day or n:02},item {n},{amount}\n" for n in numbers)


def turned(rows):
    return re.sub(r"-(\d\d)-(\d\d),", r"-\2-\1,", rows)


@pytest.mark.parametrize(
    ("feed", "files", "answer", "total"),
    [
        (
            KEYLESS,
            [("noon.csv", sales(range(12), day=1)), ("night.csv", sales(range(11, 25), day=1))],
            "merge",
            (25, 250),
        ),
        (KEYLESS, [("a.csv", sales([1, 2, 3], 1250)), ("a.csv", sales([1, 2, 3], 1250)[:-3])], "older", (3, 3750)),
        (KEYLESS, [("a.csv", sales(range(1, 11))), ("a.csv", sales(range(4, 12)))], "replace", (8, 80)),
        (KEYLESS, [("a.csv", sales([1, 2])), ("b.csv", sales([3, 4], -7))], "flip", (4, 34)),
        (KEYLESS, [("a.csv", sales([1, 2])), ("b.csv", sales([3, 4], -7))], "accept", (4, 6)),
        (KEYED, [("shop 1.csv", sales([1, 2])), ("shop 2.csv", sales([1, 2], 7))], "older", (2, 20)),
        (KEYLESS, [("a.csv", sales([1, 2])), ("b.csv", sales([3, 4], -7) + "2025-03-05,x,1\n")], "flip", (5, 33)),
        (KEYLESS, [("a.csv", sales([3, 4, 5])), ("a.csv", turned(sales([3, 4, 5], 10)))], "older", (3, 30)),
        (KEYED, [("a.csv", sales([3, 4, 5])), ("a (1).csv", turned(sales([3, 4, 5], 10)))], "older", (3, 30)),
    ],
    ids=[
        "small overlap",
        "cut off",
        "top deleted",
        "signs flipped",
        "refunds",
        "two shops",
        "mostly flipped",
        "turned",
        "turned copy",
    ],
)
def test_it_is_asked_about(site, feed, files, answer, total):
    site.declare(feed)
    site.load("shop/sales", *files)
    site.answer(answer)
    assert (site.rows(TOTAL), site.held()) == ([total], [])


@pytest.mark.parametrize(
    ("options", "files", "total"),
    [
        ("", [("a.csv", sales([1, 2], 1250)), ("a.csv", sales([1], 1250) + "2025-03-02,item 2,12\n")], (2, 1262)),
        ("rolling=True,", [("a.csv", sales(range(1, 11))), ("a.csv", sales(range(2, 12)))], (11, 110)),
        ("", [("a.csv", sales([1, 2])), ("b.csv", sales([3], -7))], (3, 13)),
        ("", [("a.csv", sales([1, 2], day=1) + "2025-03-01,,20\n2025-03-02,jam,4\n2025-03-02,,4\n")], (3, 24)),
        ("", [("a.csv", sales([1, 2], day=1) + "2025-03-01,,20\n2025-03-02,jam,4\n2025-03-02,,5\n")], (5, 49)),
    ],
    ids=["last number mended", "rolling", "one refund", "subtotals", "no subtotals"],
)
def test_it_is_plain(site, options, files, total):
    site.declare(KEYLESS.replace("columns=", f"{options} columns="))
    site.load("shop/sales", *files)
    assert (site.rows(TOTAL), site.held()) == ([total], [])


def test_rows_that_a_merge_kept_can_be_deleted_later(site):
    site.declare(KEYED)
    site.load("shop/sales", ("a.csv", sales(range(1, 11), day=1)), ("a.csv", sales([11], day=1)))
    site.answer("merge")
    site.load("shop/sales", ("a.csv", sales([1, 2, *range(4, 12)], day=1)))
    assert site.rows(TOTAL) == [(10, 100)]


def test_what_an_earlier_release_did_unasked_stays(site):
    site.declare(KEYLESS.replace("columns=", "rolling=True, columns="))
    site.load("shop/sales", ("a.csv", sales(range(1, 11))), ("a.csv", sales(range(4, 12))))
    with site.connect(read_only=False) as connection:  # Back to format 2.
        added = (REPOSITORY / "pipeline_assets/storage/format_3.sql").read_text(encoding="utf-8")
        for table, column in re.findall(r"alter table (\S+) add column (\S+)", added):
            connection.execute(f"alter table {table} drop column {column}")
        for table in re.findall(r"create table (\S+)", added):
            connection.execute(f"drop table {table}")
        connection.execute("update ledger.facts set value = 2 where name = 'format'")
    site.declare(KEYLESS)
    site.build()
    assert (site.rows(TOTAL), site.held()) == ([(11, 110)], [])


@pytest.mark.parametrize(("answer", "total"), [("merge", (2, 890)), ("add", (4, 1780))])
def test_a_sheet_that_repeats_another(site, answer, total):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for sheet in map(book.add_worksheet, ["Budget", "Sheet1"]):
            for at, row in enumerate([["item", "amount"], ["Rent", 800], ["Power", 90]]):
                sheet.write_row(at, 0, row)
    site.declare('Feed("sales", "A budget.", columns=[Text("item"), Exact("amount")])')
    site.load("shop/sales", ("a.xlsx", content.getvalue()))
    site.answer(answer)
    assert site.rows(TOTAL) == [total]


def test_two_currencies_that_the_feed_does_not_know_refuse_the_file(site):
    site.declare(KEYLESS)
    rows = "date,item,amount,ccy\n2025-03-01,tea,1,EUR\n2025-03-02,bun,2,{}\n"
    site.load("shop/sales", ("a.csv", rows.format("JPY")), ("b.csv", rows.format("EUR")))
    assert site.rows(TOTAL) == [(2, 3)] and "EUR and JPY" in site.messages("files_readable")[0]


def test_an_object_in_place_of_an_amount_is_an_error_beside_nulls_too(site):
    site.declare(KEYLESS)
    rows = [{"date": "2025-03-01", "amount": amount} for amount in (None, {"value": 7})]
    site.load("shop/sales", ("a.json", json.dumps(rows)))
    assert site.column("select source_line from err_sales") == [2]


def test_a_reference_to_a_name_forgives_spacing(site):
    people = 'Feed("people", "People.", columns=[Name("name", required=True)], key=["name"])'
    site.declare(f'{people}, Feed("sales", "Sales.", columns=[Reference("seller", to="people"), Exact("amount")])')
    site.drop("shop/people/a.csv", "name,town\nU Ba Tin,Bago\n")
    site.load("shop/sales", ("a.csv", "seller,amount\nu ba  tin,1\nUBa Tin,2\n"))
    assert site.column("select seller from stg_sales") == ["U Ba Tin"] * 2


def test_a_unit_in_brackets_is_believed_and_a_surname_alone_is_masked(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.drop("wind/component-changes/a.csv", CHANGES + "T1,2024-01-05,blade,LM 40,LM 45 (by Quorn),Zelda Quorn\n")
    site.load(
        "wind/scada", ("a.csv", SCADA.replace("wind_speed_ms", "Wind speed (m/s)") + "T2,2024-01-01 00:00,1,10\n")
    )
    assert (site.column("select wind_speed_ms from stg_scada"), site.holding("quorn")) == ([10], [])


def test_a_damaged_database_says_the_way_back(site):
    site.declare(KEYLESS)
    site.load("shop/sales", ("a.csv", sales([1])))
    site.home.database("shop").write_bytes(b"not a database" * 999)
    with pytest.raises(PipelineError, match="Restore warehouse/ from a backup"):
        site.books.run()


@pytest.mark.long
def test_a_name_in_a_file_s_name_is_masked_whenever_it_becomes_known(site):
    folder = "wind/component-changes"
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load(folder, ("by-zelda-quorn.csv", CHANGES + "T1,2024-01-05,blade,LM 40,LM 45,Ivo Marsh\n"))
    assert site.holding("quorn")
    site.drop(f"{folder}/Marsh_1.csv", CHANGES + "T2,2024-01-06,blade,LM 40,LM 46,Zelda Quorn\n")
    site.load(folder, ("marsh_1.csv", CHANGES + "T2,2024-01-07,blade,LM 46,LM 47,Zelda Quorn\n"))
    assert (site.holding("quorn", "marsh"), site.stale()) == ([], [])
    site.load(folder, ("by-zelda-quorn-corrected.csv", CHANGES + "T1,2024-01-05,blade,LM 40,LM 54,Ivo Marsh\n"))
    site.books.forget(f"{folder}/Marsh_1.csv")
    site.build()
    assert site.column("select new_value from stg_component_changes order by 1") == ["LM 47", "LM 54"]
    assert site.holding("quorn", "marsh") == []


def test_from_name_reads_a_person_whose_name_is_masked(site):
    layout = 'layout={"from_name": "(?P<fitter>[a-z ]+)-"}'
    site.declare(f'Feed("sales", "Jobs.", columns=[Person("fitter"), Text("job"), Exact("amount")], {layout})')
    site.load("shop/sales", ("zelda quorn-1.csv", "job,amount\na,1\n"), ("zelda quorn-2.csv", "job,amount\nb,2\n"))
    assert (site.rows("select count(distinct fitter), sum(amount) from stg_sales"), site.holding("quorn")) == (
        [(1, 3)],
        [],
    )


@pytest.mark.long
def test_no_answer_about_one_account_lets_a_download_withdraw_another_s_rows(site):
    site.declare(KEYLESS.replace("columns=", 'withdraws="by period", columns='))
    site.load("shop/sales", ("bank 1.csv", sales(range(1, 11))), ("bank 2.csv", sales([1, *range(5, 12)])))
    site.answer("replace", "--always")
    site.load("shop/sales", ("bank 3.csv", sales([1, 11], 7).replace("item ", "card ")))
    assert "two accounts" in site.messages("no_open_questions")[0]
    site.answer("add")
    assert site.rows(TOTAL) == [(10, 94)]


def test_no_warning_tells_of_a_row_that_still_counts_in_another_file(site):
    site.declare(KEYED)
    site.load("shop/sales", ("a.csv", sales([1, 2, 3])), ("b.csv", sales(range(2, 9))))
    site.load("shop/sales", ("b.csv", sales([2, *range(4, 9)])), ("a.csv", sales([1, 3])))
    assert (site.rows(TOTAL), site.held(), site.messages("plain_corrections")) == ([(8, 80)], [], [])


def test_the_tables_of_two_layouts_add_up(site):
    layout = 'layout={"values": {"item": {"T": "tea", "B": "bap"}, "amount": {"free": "0"}}}'
    site.declare(KEYLESS.replace("columns=", f"{layout}, columns="))
    site.write("pipeline.toml", '[[layouts]]\nfeed = "shop/sales"\nvalues = { item = { B = "bun" } }\n')
    site.load("shop/sales", ("a.csv", "date,item,amount\n2025-03-01,T,free\n2025-03-01,B,2\n"))
    assert site.rows("select item, amount from stg_sales order by 2") == [("tea", 0), ("bun", 2)]


def test_a_statement_in_an_unknown_language_is_proved_by_its_dated_balances(site):
    site.declare(KEYLESS)
    rows = [("Algsaldo", 1000.25), ("Rent", -120), ("Sale", 300.1), ("Käive", 180.1), ("Lõppsaldo", 1180.35)]
    site.load("shop/sales", ("a.csv", "date,item,amount\n" + "".join(f"2025-03-01,{a},{b}\n" for a, b in rows)))
    assert site.rows("select sum(amount)::double, (select proof from raw_files) from stg_sales") == [(180.1, "proved")]
