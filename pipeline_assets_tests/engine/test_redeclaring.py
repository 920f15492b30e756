"""After a change of declarations, settings or inputs, a run gives what a rebuild gives."""

import pytest

from pipeline_assets_tests.site import Site

pytestmark = pytest.mark.long

SALES = "no,date,amount\n1,2025-03-13,10\n2,2025-03-14,20\n3,2025-03-15,30\n"
DAILY = 'Daily("fct_x", "X.", day="date")'
BY_DAY = "select date, sum(amount) as amount from stg_sales group by 1"


def dated(name="sales", more=""):
    columns = 'Whole("no", required=True), Day("date", required=True), Exact("amount")'
    return f'Feed("{name}", "Lines.", columns=[{columns}], key=["no"], day="date", {more}),'


def keyed(*columns, more=""):
    return f'Feed("sales", "Lines.", columns=[Whole("no", required=True), {", ".join(columns)}], key=["no"], {more}),'


def failures(site: Site):
    return [name for name, outcome in site.attempt().items() if outcome.failure]


def test_a_table_that_gives_the_days_and_is_read_whole_too_loses_no_day(site):
    select = """select s.date, s.amount / (select sum(amount) from stg_sales) as share, r.amount as refund
        from stg_sales as s left join stg_refunds as r on r.date = s.date"""
    site.declare(dated() + dated("refunds"), DAILY, fct_x=select)
    site.drop("shop/refunds/a.csv", "no,date,amount\n2,2025-03-14,5\n")
    site.load("shop/sales", ("a.csv", SALES))
    assert site.column("select refund from fct_x order by date") == [None, 5, None]


def test_a_table_that_becomes_daily_keeps_no_row_of_another_day(site):
    site.declare(dated(), 'Table("fct_x", "X.")', fct_x=BY_DAY)
    site.load("shop/sales", ("a.csv", SALES))
    site.declare(dated(), DAILY, fct_x=BY_DAY.replace("date,", "date_trunc('month', date)::date as date,"))
    site.build()
    assert site.column("select amount from fct_x") == [60]


def test_a_table_that_is_declared_no_longer_is_dropped(site):
    site.declare(dated(), DAILY, fct_x=BY_DAY)
    site.load("shop/sales", ("a.csv", SALES))
    site.declare(dated())
    site.build()
    assert "fct_x" not in site.tables()


@pytest.mark.parametrize("table", ['Table("fct_x", "X.")', DAILY])
def test_a_model_follows_the_time_zone(site, table):
    site.declare(keyed(), table, fct_x="select to_timestamp(no)::date as date from stg_sales")
    site.load("shop/sales", ("a.csv", "no,other\n1741910000,a\n"))
    site.write("pipeline.toml", '[shop]\ntimezone = "Asia/Tokyo"\n')
    site.build()
    assert site.column("select day(date) from fct_x") == [14]


def test_a_model_of_a_raw_table_follows_an_answer(site):
    site.declare(dated(), 'Table("fct_x", "X.")', fct_x="select count(*) as lines from raw_sales")
    site.load("shop/sales", ("a.csv", "no,date,amount\n1,03/04/2025,1\n"))
    assert site.value("select lines from fct_x") == site.value("select count(*) from raw_sales")
    site.answer("day-first")
    assert site.value("select lines from fct_x") == 1


def test_a_blocking_check_of_a_running_balance_sees_the_later_days(site):
    overdrawn = "select date, sum(amount) over (order by date) as balance from fct_x qualify balance < 0"
    table = f'Daily("fct_x", "X.", day="date", checks=[Check("covered", "Never overdrawn.", "{overdrawn}")])'
    site.declare(dated(), table, fct_x=BY_DAY)
    site.load("shop/sales", ("a.csv", "no,date,amount\n1,2025-03-13,10\n2,2025-03-14,-8\n"))
    site.drop("shop/sales/b.csv", "no,date,amount\n3,2025-03-13,-5\n4,2025-03-13,1\n")
    assert failures(site) == ["fct_x"]


def test_a_feeds_check_follows_the_other_table_that_it_reads(site):
    check = 'checks=[Check("ordered", "Each has an order.", "from stg_sales anti join stg_orders using (no)")]'
    site.declare(dated(more=check) + dated("orders"))
    site.drop("shop/sales/a.csv", SALES)
    site.load("shop/orders", ("a.csv", SALES))
    site.drop("shop/orders/a.csv", SALES.replace("3,2025-03-15,30", "4,2025-03-15,31"))
    assert failures(site) == ["stg_sales"]


def test_a_derived_column_follows_the_other_table_that_it_reads(site):
    rates = 'Feed("rates", "Rates.", columns=[Code("currency", required=True), Exact("rate")], key=["currency"])'
    site.declare(keyed('Exact("amount")', 'Exact("eur", derive="amount * (select rate from stg_rates)")') + rates)
    site.drop("shop/sales/a.csv", "no,amount\n1,10\n")
    site.load("shop/rates", ("a.csv", "currency,rate\nx,2\n"), ("a.csv", "currency,rate\nx,3\n"))
    assert site.value("select eur from stg_sales") == 30


def test_a_column_that_is_derived_no_longer_is_read_from_the_file(site):
    site.declare(keyed('Exact("amount")', 'Exact("vat", derive="amount * 0.2")'))
    site.load("shop/sales", ("a.csv", "no,amount,vat\n1,10,1\n"))
    site.declare(keyed('Exact("amount")', 'Exact("vat")'))
    site.build()
    assert site.value("select vat from stg_sales") == 1


def test_a_value_that_a_rule_empties_is_empty_for_a_derived_column_too(site):
    columns = 'Exact("amount")', 'Exact("off")', 'Exact("net", derive="amount - coalesce(off, 0)")'
    site.declare(keyed(*columns, more='rules=[Rule("off", "off <= amount", "at most the amount")]'))
    site.load("shop/sales", ("a.csv", "no,amount,off\n1,10,500\n2,10,1\n"))
    assert site.rows("select off, net from stg_sales order by no") == [(None, 10), (1, 9)]


def test_keeping_invalid_records_applies_to_those_that_are_loaded(site):
    feed = 'Feed("sales", "Lines.", columns=[Whole("no"), Exact("off", required=True)], rules=[{}], keeps_invalid={})'
    rule = 'Rule("off", "off < 9", "under 9")'
    site.declare(feed.format(rule, False))
    site.load("shop/sales", ("a.csv", "no,off\n1,500\n2,1\n"))
    site.declare(feed.format(rule, True))
    site.build()
    assert site.column("select is_valid from stg_sales order by no") == [False, True]


def test_equal_files_both_count_when_their_names_give_the_day(site):
    day = 'Day("date", required=True, derive="right(source_name, 10)::date")'
    site.declare(f'Feed("sales", "Lines.", columns=[Code("item"), Whole("sold"), {day}], day="date")')
    site.load("shop/sales", *((f"sales-2025-03-{day}.csv", "item,sold\ntea,2\n") for day in (13, 14)))
    assert site.value("select sum(sold) from stg_sales") == 4
    folder = site.home.materials / "shop/sales"
    (folder / "sales-2025-03-14.csv").rename(folder / "sales-2025-03-15.csv")
    site.load("shop/sales", ("sales-2025-03-13 (1).csv", "item,sold\ntea,2\n"))
    assert site.column("select day(date) from stg_sales order by 1") == [13, 15]


def test_a_negative_setting_can_be_subtracted(site):
    site.declare(dated(), 'Table("fct_x", "X.")', fct_x="select sum(amount)-$base\nas amount from stg_sales")
    path = site.root / "businesses/shop/business.py"
    own = "class Own(Settings):\n    base: float = -5\n\nbusiness = Business("
    path.write_text(path.read_text().replace("business = Business(", own).replace("feeds=", "settings=Own, feeds="))
    site.load("shop/sales", ("a.csv", SALES))
    assert site.value("select amount from fct_x") == 65


def test_a_span_with_no_start_adds_no_days(site):
    tables = 'Table("int_stays", "Stays.", day="since", until="till"), ' + DAILY
    nights = "select unnest(generate_series(since, till, interval 1 day))::date as date from int_stays"
    site.declare(keyed('Day("since")', 'Day("till")'), tables, int_stays="from stg_sales", fct_x=nights)
    site.load("shop/sales", ("a.csv", "no,since,till\n1,2025-03-13,2025-03-15\n2,,2025-03-15\n"))
    assert site.value("select count(*) from fct_x") == 3
    assert site.value("select count(*) from state.partitions") < 50


def test_changes_of_one_moment_complete_each_other_in_a_history(site):
    history = 'History("dim_x", "X.", entity=["item"], tracked=["price", "tier"])'
    columns = 'Code("item")', 'Day("date")', 'Exact("price")', 'Text("tier")'
    site.declare(keyed(*columns), history, dim_x="select item, date as effective_from, price, tier from stg_sales")
    lines = "no,item,date,price,tier\n1,A,2025-03-13,1,x\n2,A,2025-03-15,2,\n3,A,2025-03-15,,y\n"
    site.load("shop/sales", ("a.csv", lines))
    assert site.rows("select price, tier from dim_x order by effective_from") == [(1, "x"), (2, "y")]


def test_a_snapshot_may_have_columns_named_like_those_of_its_changes(site):
    history = 'History("dim_x", "X.", entity=["no"], tracked=["price"], snapshots_of="sales")'
    site.declare(keyed('Exact("price")', 'Boolean("is_listed")', 'Day("snapshot_at")', more='withdraws="all"'), history)
    lines = "no,price,is_listed,snapshot_at\n1,1,yes,2020-01-01\n2,2,no,2020-01-01\n"
    site.load("shop/sales", ("2025-03-01.csv", lines + "3,3,yes,2020-01-01\n"), ("2025-03-05.csv", lines))
    spans = site.rows("select year(effective_from), is_current from dim_x order by no")
    assert spans == [(2025, True), (2025, True), (2025, False)]


def test_a_reference_finds_a_name_with_a_sharp_s(site):
    people = 'Feed("people", "People.", columns=[Name("name", required=True)], key=["name"])'
    site.declare(keyed('Reference("who", to="people", required=True)') + people)
    site.drop("shop/people/a.csv", "name\nGroßmann\nMüller\n")
    site.load("shop/sales", ("a.csv", "no,who\n1,Großmann\n"))
    assert site.column("select who from stg_sales") == ["Großmann"]


def test_a_column_that_becomes_a_person_is_masked_in_files_that_are_gone_too(site):
    site.declare(keyed('Text("who")'))
    site.load("shop/sales", ("a.csv", "no,who\n1,Anna Berg\n"), ("b.csv", "no,who\n2,Anna Berg\n"))
    (site.home.materials / "shop/sales/a.csv").unlink()
    site.declare(keyed('Person("who")'))
    site.build()
    assert site.rows("select count(*), count(distinct who) from stg_sales") == [(2, 1)]
    assert site.holding("Anna Berg") == []


def test_a_private_feeds_renamed_column_keeps_the_values_of_a_file_that_is_gone(site):
    site.declare(keyed('Person("who")', 'Exact("cost")'))
    site.load("shop/sales", ("a.csv", "no,who,cost\n1,Anna Berg,5\n"))
    (site.home.materials / "shop/sales/a.csv").unlink()
    site.declare(keyed('Person("who")', 'Exact("amount", headers=["cost"])'))
    site.build()
    assert site.value("select amount from stg_sales") == 5


def test_a_short_name_is_withheld_from_other_columns(site):
    site.declare(keyed('Person("who")', 'Text("part")'))
    site.load("shop/sales", ("a.csv", "no,who,part\n1,Tom,LM 45 (by Tom)\n2,王小明,LM 46 王小明\n3,Tom,Tomato\n"))
    parts = site.column("select part from stg_sales order by no")
    assert parts == ["LM 45 (by [name withheld])", "LM 46 [name withheld]", "Tomato"]


def test_a_name_is_erased_from_a_feed_and_a_reference_that_are_declared_no_longer(site):
    people = 'Feed("people", "People.", columns=[Name("name", required=True)], key=["name"])'
    site.declare(keyed('Reference("who", to="people")') + people)
    site.drop("shop/people/a.csv", "name\nRui Tembe\nAna Sitoe\n")
    site.load("shop/sales", ("a.csv", "no,who\n1,Rui Tembe\n"))
    (site.home.materials / "shop/people/a.csv").unlink()
    site.declare(keyed('Name("who")'))
    site.build()
    site.ask("erase", "shop", "--value", "Rui Tembe", "--yes")
    assert site.holding("Tembe") == []


def test_a_sum_that_moves_from_0_to_minus_1_reaches_the_tables_after_it(site):
    days = "select date, sum(amount::integer) as net from stg_sales group by 1"
    site.declare(dated(), f'Daily("int_days", "Days.", day="date"), {DAILY}', int_days=days, fct_x="from int_days")
    site.load(
        "shop/sales", ("a.csv", "no,date,amount\n1,2025-03-13,0\n"), ("b.csv", "no,date,amount\n2,2025-03-13,-1\n")
    )
    assert site.value("select net from fct_x") == -1


def test_a_diff_sees_past_a_column_named_content_and_history_names_a_forgotten_version(site):
    site.declare(dated().replace('Exact("amount")', 'Text("content"), Exact("amount")'))
    lines = "no,date,content,amount\n1,2025-03-13,Rye,{}\n2,2025-03-14,Bun,6\n"
    site.load("shop/sales", ("a.csv", lines.format(4)), ("a.csv", lines.format(400)))
    assert "amount 4 → 400" in site.ask("diff", "shop")
    site.books.forget("shop/sales/a.csv", 2)
    site.build()
    assert "a version of shop/sales/a.csv" in site.ask("history", "shop", "--format", "csv")


@pytest.mark.parametrize("names", [("Weiß", "Weiss"), ("İbrahim Kaya", "Ibrahim Kaya")])
def test_two_aliases_whose_names_fold_alike_both_apply_once(site, names):
    site.declare(keyed('Name("who")'))
    site.load("shop/sales", ("a.csv", "no,who\n1,{}\n2,{}\n3,The Firm\n".format(*names)))
    for name in names:
        site.ask("alias", "shop", name, "The Firm")
    site.build()
    assert site.column("select who from stg_sales") == ["The Firm"] * 3
