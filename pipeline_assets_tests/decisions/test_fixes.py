"""A fix changes one row, stays with it, and gives way to the source."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import pytest

from pipeline_assets import UsageError
from pipeline_assets_tests.readers.support import page, workbook
from pipeline_assets_tests.site import CHANGES, HONEY, MILL, REGISTER, SCADA, deliveries, delivery

COLUMNS = 'Day("date", required=True), Text("item", required=True), Exact("amount", required=True, min=0)'
KEYLESS = f'Feed("sales", "Sales.", day="date", columns=[{COLUMNS}])'
KEYED = KEYLESS.replace("columns=", 'key=["item"], columns=')
HEADER, FILE = "date,item,amount\n", "shop/sales/a.csv"
TEA, TYPO, RYE, EGG = "2025-03-01,tea,2\n", "2025-03-02,bun,2O\n", "2025-03-03,rye,4\n", "2025-03-04,egg,6\n"
TOTAL = "select count(*), sum(amount) from stg_sales"


def load(site, *files):
    return site.load("shop/sales", *((name, HEADER + rows) for name, rows in files))


def shop(site, rows, feed=KEYLESS, **options):
    site.declare(feed, **options)
    load(site, ("a.csv", rows))


def fix(site, line, file=FILE, **values):
    site.books.fix(f"{file}:{line}", values, drop=not values, why="as on the slip")
    return site.build()


def states(site):
    return site.books.fixes().select("source_line", "state").rows()


def test_it_rebuilds_its_own_day_is_named_as_the_cause_and_can_be_undone(site):
    daily = 'Daily("fct_days", "Days.", day="date", key=["date"])'
    shop(site, TEA + TYPO + RYE, tables=daily, fct_days="select date, sum(amount) as amount from stg_sales group by 1")
    before, [message] = site.tables(), site.messages("no_open_errors")
    assert message.endswith('pipeline fix "shop/sales/a.csv:3" amount=VALUE')
    assert fix(site, 3, amount="20")["fct_days"].days_rebuilt == 1
    assert (site.rows(TOTAL), site.rows("from err_sales"), site.tables()["raw_sales"]) == (
        [(3, 26)],
        [],
        before["raw_sales"],
    )
    assert "the fix of shop/sales/a.csv:3 (amount=20 by" in site.ask("diff", "shop")
    traced = site.ask("trace", "shop", "fct_days", "--where", "amount = 20")
    assert traced.index("bun,2O") < traced.index("as on the slip")
    site.books.undo_fix(f"{FILE}:3")
    assert site.build()["fct_days"].days_rebuilt == 1 and site.tables() == before


@pytest.mark.parametrize("feed", [KEYLESS, KEYED], ids=["keyless", "keyed"])
@pytest.mark.long
def test_it_follows_its_row_however_that_is_written_until_the_source_changes_the_cell(site, feed):
    shop(site, TEA + RYE + EGG, feed)
    fix(site, 3, amount="40")
    load(site, ("a.csv", TEA + "2025-03-01,jam,1\n3 Mar 2025,rye,4.00\n" + EGG))
    assert (site.rows(TOTAL), states(site)) == ([(4, 49)], [(4, "applied")])
    load(site, ("a.csv", TEA + "2025-03-01,jam,1\n2025-03-03,rye,5\n" + EGG))
    assert (site.rows(TOTAL), states(site)) == ([(4, 14)], [(3, "lapsed")])
    site.ask(*site.messages("fixes_apply")[0].split("pipeline ")[-1].replace('"', "").split())
    site.build()
    assert site.messages("fixes_apply") == []


def test_with_a_key_it_outlasts_a_change_of_another_cell(site):
    shop(site, TEA + RYE + EGG, KEYED)
    fix(site, 3, amount="40")
    load(site, ("a.csv", TEA + RYE.replace("03-03", "03-02") + EGG))
    assert site.rows("select date, amount from stg_sales where item = 'rye'") == [(date(2025, 3, 2), 40)]


@pytest.mark.parametrize("values", [{"amount": "40"}, {}], ids=["changed", "dropped"])
@pytest.mark.parametrize(("answer", "rest"), [("merge", 8), ("add", 12)])
@pytest.mark.long
def test_an_equal_row_of_another_file_has_it_only_if_the_two_are_one_record(site, values, answer, rest):
    shop(site, TEA + RYE)
    fix(site, 3, **values)
    load(site, ("b.csv", RYE + EGG))
    site.answer(answer)
    tables = site.tables()
    assert site.value("select sum(amount) from stg_sales") == rest + int(values.get("amount", 0))
    site.build(rebuild=True)
    assert site.tables() == tables
    site.books.decide("shop/sales/b.csv", "add" if answer == "merge" else "merge")
    site.build()
    assert site.value("select sum(amount) from stg_sales") == 20 - rest + int(values.get("amount", 0))


@pytest.mark.long
def test_one_that_lapsed_does_not_move_to_another_till_s_equal_row(site):
    shop(site, TEA + RYE + EGG)
    fix(site, 3, amount="40")
    load(site, ("b.csv", RYE))
    site.answer("add", "--always")
    load(site, ("a.csv", TEA + "2025-03-03,rye,5\n" + EGG))
    assert (site.rows(TOTAL), states(site)) == ([(4, 17)], [(3, "lapsed")])


@pytest.mark.parametrize(("values", "total"), [({"amount": "7"}, (4, 19)), ({}, (3, 12))])
@pytest.mark.long
def test_of_two_equal_rows_it_has_one_also_in_a_new_warehouse_and_lapses_if_one_goes(site, values, total):
    shop(site, TEA + TEA + RYE + EGG)
    fix(site, 2, **values)
    shutil.rmtree(site.root / "warehouse")
    site.build()
    assert site.rows(TOTAL) == [total]
    load(site, ("a.csv", TEA + RYE + EGG))
    assert (site.rows(TOTAL), states(site)) == ([(3, 12)], [(2, "lapsed")])


def test_dropping_the_later_of_two_rows_with_one_key_lets_the_earlier_count(site):
    shop(site, TEA + "2025-03-01,tea,9\n", KEYED)
    fix(site, 3)
    assert (site.rows(TOTAL), site.rows("from err_sales")) == ([(1, 2)], [])
    assert site.value("select reason from old_sales").endswith(": as on the slip")


def test_a_drop_does_not_pass_to_the_delivery_that_gets_its_number(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2, 3, 4])))
    fix(site, 3, "mill/mill1/a.csv")
    site.load("mill/mill1", ("a.csv", MILL + delivery(1) + delivery(2, farmer=3) + delivery(3, farmer=4)))
    assert site.column("select farmer_name from stg_mill1_daily order by 1") == ["Farmer 1", "Farmer 3", "Farmer 4"]


@pytest.mark.long
def test_what_would_be_rejected_or_misread_is_refused_at_once(site):
    rule = 'rules=[Rule("amount", "item <> \'free\' or amount = 0", "0 for what is free")], columns='
    shop(site, TEA + "2025-03-02,bun\n" + RYE + "Total,,9\n", KEYLESS.replace("columns=", rule))
    for line, values, cause in [
        (2, {"amount": "-5"}, "at least 0"),
        (2, {"amount": "1,200"}, "no thousands mark"),
        (2, {"amount": "1.00001"}, "4 decimal places"),
        (2, {"amount": ""}, "refused"),
        (2, {"date": "03/04/25"}, "like 2025-03-14"),
        (2, {"item": "free"}, "0 for what is free"),
        (2, {"price": "5"}, "amount"),
        (3, {"amount": "3"}, "Give date and item too"),
        (5, {"amount": "5"}, "totals row"),
        (99, {"amount": "5"}, "line 99"),
    ]:
        with pytest.raises(UsageError, match=cause):
            site.books.fix(f"{FILE}:{line}", values)
    fix(site, 3, date="2025-03-02", item="bun", amount=3)
    assert (site.rows(TOTAL), site.column("select proof from raw_files")) == ([(3, 9)], ["proved"])


@pytest.mark.parametrize(
    ("rows", "command"), [("2025-03-02,bun,300\n", "amount=3"), ("2025-03-02,bun,3\n" * 2, "--drop")]
)
@pytest.mark.long
def test_the_command_that_ends_a_contradiction_settles_it_and_no_fix_unproves_a_file(site, rows, command):
    shop(site, TEA + rows + RYE + "Total,,9\n")
    [question] = site.books.questions()
    assert question.text.endswith(f'"{FILE}:3" {command}')
    site.ask("fix", f"{FILE}:3", command)
    site.build()
    assert (site.rows(TOTAL), site.column("select proof from raw_files")) == ([(3, 9)], ["proved"])
    load(site, ("b.csv", EGG + "2025-03-05,jam,1\nTotal,,7\n"))
    fix(site, 2, "shop/sales/b.csv", amount=60)
    assert (site.rows(TOTAL), site.column("select proof from raw_files")) == ([(5, 70)], ["proved"] * 2)


def test_a_workbook_s_row_needs_its_sheet(site):
    site.declare(KEYLESS)
    rows = {"North": ["2025-03-01", "tea", 2], "South": ["2025-03-02", "bun", 3]}
    site.load(
        "shop/sales",
        ("a.xlsx", workbook(lambda b: [page(b, [["date", "item", "amount"], r], n) for n, r in rows.items()])),
    )
    with pytest.raises(UsageError, match="--sheet"):
        site.books.fix("shop/sales/a.xlsx:2", {"amount": 30})
    site.books.fix("shop/sales/a.xlsx:2", {"amount": 30}, sheet="South")
    site.build()
    assert site.rows(TOTAL) == [(2, 32)]


@pytest.mark.long
def test_a_value_is_in_the_staged_unit_and_may_name_another_record(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + "T9,2024-01-01 00:00,1,10\nT2,2024-01-01 00:10,1,10\n"))
    site.books.fix("wind/scada/a.csv:2", {"turbine_id": "sn-2"})
    fix(site, 3, "wind/scada/a.csv", wind_speed_ms="7", timestamp="2024-01-02 08:30")
    assert site.rows("select turbine_id, timestamp, round(wind_speed_ms, 1) from stg_scada order by 2") == [
        ("T2", datetime(2024, 1, 1), 5.1),
        ("T2", datetime(2024, 1, 2, 8, 30), 7),
    ]


@pytest.mark.long
def test_no_masked_name_is_stored_whenever_it_becomes_known(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/component-changes", ("a.csv", CHANGES + "T1,2024-01-05,blade,LM 40,LM 54,Zelda Quorn\n"))
    values = {"new_value": "LM 45", "technician_id": "Uma Thwaite"}
    site.books.fix("wind/component-changes/a.csv:2", values, why="Quorn, Thwaite and Ivo Marsh say so")
    site.build()
    site.load("wind/component-changes", ("b.csv", CHANGES + "T2,2024-01-06,blade,LM 40,LM 41,Ivo Marsh\n"))
    assert site.column("select new_value from stg_component_changes order by 1") == ["LM 41", "LM 45"]
    assert site.holding("quorn", "thwaite", "marsh") == []


def test_it_stays_on_the_row_of_someone_who_is_erased(site):
    site.load("honey/harvest-data", ("a.csv", HONEY + "Rui Tembe,2024-03-15,4O,A,900\nAna,2024-03-16,1,A,900\n"))
    site.books.fix("honey/harvest-data/a.csv:2", {"weight_kg": 40}, why="Rui Tembe phoned")
    site.build()
    site.books.erase(values="Rui Tembe")
    assert (site.holding("tembe"), site.value("select sum(weight_kg) from fct_harvests"), site.stale()) == ([], 41, [])
    site.books.erase(files="honey/harvest-data/a.csv")
    assert site.holding("2024-03-15") == []


def test_writers_at_once_lose_no_change(site):
    site.load("honey/harvest-data", ("a.csv", HONEY + "".join(f"P{n},2024-03-15,{n + 1},A,9\n" for n in range(6))))
    with ThreadPoolExecutor(6) as pool:
        made = [pool.submit(site.books.fix, f"honey/harvest-data/a.csv:{n}", drop=True) for n in (2, 3)]
        made += [pool.submit(site.books.alias, f"P{n}", "Ana") for n in range(2, 6)]
    assert all(one.result() for one in made)
    site.build()
    assert site.rows("select beekeeper_name, sum(weight_kg) from stg_harvests group by 1") == [("Ana", 18)]


def test_it_follows_a_banks_line_that_a_later_download_rewords(site):
    columns, balance = f'{COLUMNS}, Exact("balance")', 'Balance("balance", moves="amount")'
    site.declare(f'Feed("sales", "Bank.", day="date", columns=[{columns}], balance={balance})')
    rows = ["2025-03-01,wage,9,9\n", "2025-03-02,tea,2,11\n", "2025-03-03,test,4,15\n", "2025-03-04,egg,6,21\n"]
    header = "date,item,amount,balance\n"
    site.load("shop/sales", ("a.csv", header + "".join(rows[:3])))
    fix(site, 4)
    site.load("shop/sales", ("b.csv", header + "".join(rows[1:]).upper()))
    assert (site.rows(TOTAL), states(site)) == ([(3, 17)], [(4, "applied")])


@pytest.mark.long
def test_a_new_warehouse_leaves_out_what_was_erased_or_forgotten(site):
    shop(site, TEA + TYPO)
    load(site, ("b.csv", RYE), ("c.csv", EGG))
    fix(site, 3, amount="20")
    site.books.forget("shop/sales/b.csv")
    site.books.erase(files="shop/sales/c.csv", values="bun")
    (site.home.materials / "shop/sales/b.csv").rename(site.home.materials / "shop/sales/moved.csv")
    site.books.run(reports=False)
    shutil.rmtree(site.root / "warehouse")
    site.build()
    assert site.rows("select item, amount from stg_sales order by 2") == [("tea", 2), ("[erased 1]", 20)]
    site.books.forget("shop/sales/moved.csv", undo=True)
    shutil.rmtree(site.root / "warehouse")
    site.build()
    assert site.rows(TOTAL) == [(3, 26)]


def test_a_drop_does_not_take_a_later_record_that_has_its_key(site):
    shop(site, TEA + RYE, KEYED)
    fix(site, 2)
    load(site, ("a.csv", TEA.replace(",2", ",3") + RYE))
    assert site.rows(TOTAL) == [(1, 4)]
    load(site, ("b.csv", "2025-04-20,tea,90\n"))
    assert site.rows(TOTAL) == [(2, 94)]


@pytest.mark.long
@pytest.mark.parametrize(
    ("before", "state"), [("2025-03-01,tea,9\n" + TEA, "applied"), ("2025-03-01,tea,9\n", "lapsed")]
)
def test_a_drop_never_moves_to_another_row_of_its_key(site, before, state):
    others = "".join(f"2025-03-02,item {number},0\n" for number in range(30))
    shop(site, before + others, KEYED)
    fix(site, 2)
    load(site, ("a.csv", TEA + "2025-03-01,tea,9\n" + others))
    assert [one for _, one in states(site)] == [state]
    assert site.column("select source_line from old_sales where source_version = 2") == [3] * (state == "applied")


MONTHS_ACROSS = """Feed("sales", "Sales.", day="date", layout={"unpivot": {"amount": "(?P<date>... 2025)"}},
    columns=[Day("date", required=True), %s("item", required=True), Exact("amount", required=True)])"""


@pytest.mark.parametrize(("kind", "march"), [("Text", "mar 2025"), ("Person", "2025-03-01")])
@pytest.mark.long
def test_a_column_tells_which_record_of_an_unpivoted_row_is_meant(site, kind, march):
    site.declare(MONTHS_ACROSS % kind)
    site.load("shop/sales", ("a.csv", "item,Jan 2025,Feb 2025,Mar 2025\nRent,800,,800\n"))
    amounts = "select amount from stg_sales order by date"
    with pytest.raises(UsageError, match=r"Line 2 has a record under .* and .*\. Name one with --column"):
        site.books.fix(f"{FILE}:2", {"amount": 850})
    site.ask("fix", f"{FILE}:2", "amount=850", "--column", march)
    site.build()
    assert site.column(amounts) == [800, 850]
    [line] = site.books.lines(f"{FILE}:2", day="2025-03-01")
    assert (line.place.column.lower(), len(line.fixes), len(line.other_columns)) == (march, 1, 1)
    assert [one.fixes for one in site.books.lines(f"{FILE}:2")] == [[]]
    site.ask("fix", f"{FILE}:2", "--undo", "--column", march)
    site.build()
    assert site.column(amounts) == [800, 800]


def test_every_kind_of_column_can_be_fixed(site):
    columns = 'Duration("hours"), TimeOfDay("start"), Boolean("paid"), Time("at"), Whole("count"), Number("heat")'
    site.declare(f'Feed("sales", "Shifts.", columns=[{columns}])')
    site.load("shop/sales", ("a.csv", "hours,start,paid,at,count,heat\n7:15,08:00,no,2025-03-01 08:00,1,2\n"))
    fix(site, 2, hours="7:30:00", start="08:30", paid="yes", at="2025-03-02 09:00", count=3, heat=4.5)
    texts = "select columns(* exclude (source_file, source_line, source_sheet))::varchar from stg_sales"
    assert site.rows(texts) == [("07:30:00", "08:30:00", "true", "2025-03-02 09:00:00", "3", "4.5")]


@pytest.mark.parametrize("layout", ['{"drop": {"Item": ["Test"]}}', '{"keep": {"item": ["tea", "rye"]}}'])
def test_a_value_that_the_layout_leaves_out_is_refused_since_the_row_would_go_on_counting(site, layout):
    shop(site, TEA, KEYLESS.replace("columns=", f"layout={layout}, columns="))
    with pytest.raises(UsageError, match="in no total"):
        fix(site, 2, item="test")
    fix(site, 2, item="rye")
    assert site.column("select item from stg_sales") == ["rye"]
