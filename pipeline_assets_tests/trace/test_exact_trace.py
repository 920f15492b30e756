"""A trace gives exactly the lines that a row is made of."""

import json
import os
import random

import duckdb
import pytest

from pipeline_assets.engine.graph import graph_of
from pipeline_assets.storage.snapshots import open_read_only
from pipeline_assets.trace.subjects import trace_table
from pipeline_assets.trace.tracer import TraceRequest
from pipeline_assets_tests.models import shop
from pipeline_assets_tests.models.shop import HISTORY, PRICES, SALES, declare
from pipeline_assets_tests.site import Site

SEEDS = range(int(os.environ.get("SEEDS", "1")))
KEYED = 'Table("{}", "A model.", key=["item"])'

# Each model's first row, in the order of its columns, is made of these lines of s.csv and p.csv.
CASES = {
    "select item, sum(amount) from stg_sales where amount > 10 group by 1": "s5",
    "select sum(amount) filter (item = 'tea'), sum(case when no = 4 then 1 else 0 end) from stg_sales": "s2 s3 s4 s5",
    "select sum(if(item = 'tea', amount, 0)) from stg_sales": "s2 s3 s4",
    "select -no, amount * price from stg_sales left join stg_prices using (item)": "s6",
    "select -no from stg_sales s asof join stg_prices p on s.item = p.item and date >= since where no < 4": "p4 s4",
    "select price from stg_sales join dim_prices using (item) where no = 1 and is_current": "p4 s2",
    "select -no, sum(amount) over (order by no rows 1 preceding) from stg_sales": "s5 s6",
    "select -no, sum(amount) over (partition by item order by date) from stg_sales where item = 'tea'": "s2 s3 s4",
    "select no, lead(amount, 2) over (order by no) from stg_sales": "s2 s4",
    "select no, lag(amount, 1, amount) over (order by no) from stg_sales": "s2",
    "select -no, last_value(paid_on ignore nulls) over (order by no) from stg_sales": "s3 s6",
    "select no, rank() over (order by amount desc) from stg_sales qualify no = 2": "s3 s4 s5",
    "select date, sum(sum(amount)) over (order by date) from stg_sales group by 1 qualify day(date) = 2": "s2 s3 s4",
    "select no, amount / (select sum(amount) from stg_sales o where o.item = s.item) from stg_sales s": "s2 s3 s4",
    "select no, t from stg_sales s, lateral (select sum(price) t from stg_prices p where p.item = s.item)": "p3 p4 s2",
    "select no from stg_sales where item in (select item from stg_prices where price > 2)": "p4 s2",
    "select no from stg_sales where (item, date) in (select item, since from stg_prices)": "p4 s3",
    "select no from stg_sales where item not in (select item from stg_prices)": "s6",
    "select no from stg_sales where amount > (select avg(amount) from stg_sales)": "s4",
    "select no from stg_sales where amount > (select max(price) * 9 from stg_prices)": "p2 p3 p4 s4",
    "select count(*) from (select item, sum(amount) from stg_sales where no > 2 group by 1)": "s4 s5 s6",
    "select item from stg_sales intersect select item from stg_prices": "p2 s5",
    "select distinct date from stg_sales where no > 1": "s3 s4",
    "select grouping(item) = 0, item, sum(amount) from stg_sales where no > 2 group by rollup (item)": "s4 s5 s6",
    "select sum(amount) from (from stg_sales order by amount desc limit 2)": "s4 s5",
    "select count(*) _id from stg_sales where no = 1 having _id < (select max(price) from stg_prices)": "p2 p3 p4 s2",
    "with recursive r(n) as (select 2 union from r) select n, amount from r join stg_sales on no = n": "s3",
    "select count(*) from err_sales": "s7",
}


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("tried"))
    others = {
        "int_items": "select item from stg_sales",
        "fct_one_tea": "select count(*) from (from int_items where item = 'tea' limit 1)",
        "fct_recursive": (KEYED, "with recursive r as (select item from stg_sales union from r) from r"),
        "fct_default": "select lag(amount, 1, (select max(price) from stg_prices)) over (order by no) from stg_sales",
        "fct_items": (
            KEYED,
            "select item, count(*) as sales, sum(amount) filter (no > 2) as late from stg_sales group by 1",
        ),
    }
    declare(site, HISTORY | others | {f"fct_{number}": sql for number, sql in enumerate(CASES)})
    site.drop("shop/prices/p.csv", PRICES + "pie,2024-01-01,1\ntea,2024-01-01,2\ntea,2025-01-02,3\n")
    sales = "1,2025-01-01,,tea,10\n2,2025-01-02,2025-02-01,tea,20\n3,2025-01-02,,tea,30\n4,2025-01-03,,pie,40\n"
    site.load("shop/sales", ("s.csv", SALES + sales + "5,2025-01-04,,bun,5\n6,never,,bun,5\n"))
    return site


def traced(site, table, *options):
    return json.loads(site.ask("trace", "shop", table, "--json", *options))


def places(row):
    return " ".join(sorted(f"{record['source_file'][-5]}{record['source_line']}" for record in row["records"]))


@pytest.mark.parametrize("sql", CASES)
def test_a_row_is_made_of_these_lines(tried, sql):
    row = traced(tried, f"fct_{list(CASES).index(sql)}")[0]
    assert (places(row), row["notes"]) == (CASES[sql], [])


def test_equal_rows_of_a_table_with_no_key_each_have_a_line_of_their_own(tried):
    assert sorted(map(places, traced(tried, "int_items", "--where", "item = 'tea'"))) == ["s2", "s3", "s4"]
    assert len(traced(tried, "fct_one_tea")[0]["records"]) == 1


def test_one_figure_can_be_traced_and_so_can_what_only_chose_the_row(tried):
    assert places(traced(tried, "fct_items", "--where", "item = 'tea'", "--column", "late")[0]) == "s4"
    above_average = f"fct_{[' avg(' in sql for sql in CASES].index(True)}"
    assert "--all" in tried.ask("trace", "shop", above_average)
    assert places(traced(tried, above_average, "--all")[0]) == "s2 s3 s4 s5 s6"


def test_a_trace_that_can_t_be_exact_says_so(tried):
    [row] = traced(tried, "fct_recursive", "--where", "item = 'tea'")
    assert (places(row), row["exact"]) == ("s2 s3 s4", False) and "recursive CTE" in row["notes"][0]
    assert "Not exact" in tried.ask("trace", "shop", "fct_recursive")
    row = traced(tried, "fct_default")[0]
    assert "p4" in places(row) and "default is a subquery" in row["notes"][0]


def test_a_table_whose_sql_was_edited_since_the_run_is_not_traced_as_exact(site):
    declare(site, {"fct_total": "select sum(amount) as total from stg_sales"})
    site.load("shop/sales", ("s.csv", SALES + "1,2025-01-01,,tea,10\n2,2025-01-01,,tea,0\n"))
    declare(site, {"fct_total": "select sum(amount) as total from stg_sales where amount > 0"})
    assert "rebuild fct_total" in traced(site, "fct_total")[0]["notes"][0]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_traced_lines_alone_give_the_figure_and_a_sum_needs_each_of_them(site, seed):
    rng = random.Random(seed)
    sums = {f"fct_sum_{n}": shop.random_select(rng, shop.ADDITIVE_STEPS, "int_sales") for n in range(5)}
    # A later step that picks rows would choose from fewer once the rest were gone, so those steps come first.
    others = {f"fct_{n}": shop.random_select(rng, shop.ADDITIVE_STEPS, first=shop.OTHER_STEPS) for n in range(5)}
    declare(site, HISTORY | {"int_sales": "select * exclude (source_file, source_line) from stg_sales"} | sums | others)
    site.drop("shop/prices/p.csv", PRICES + "tea,2024-01-01,2\npie,2024-01-01,3\ntea,2025-01-04,5\n")
    site.load("shop/sales", ("s.csv", SALES + shop.random_sales(rng, range(12))))
    context = site.context()
    graph = graph_of(context)
    with open_read_only(context, print) as warehouse:
        traces = {
            name: trace_table(warehouse, context, graph, TraceRequest(name, rows=3)).rows for name in sums | others
        }
        staged = {name: warehouse.frame(f"from {name}").to_arrow() for name in ("stg_sales", "stg_prices")}

    db = duckdb.connect()
    db.execute("set variable lines = []::varchar[]")
    for name, rows in staged.items():
        db.from_arrow(rows).create(f"all_{name}")
        db.execute(f"create view {name} as from all_{name} where source_file || source_line in getvariable('lines')")
    for name in ("dim_prices", "int_sales"):
        db.execute(f"create view {name} as {graph[name].sql()}")

    def figure(sql, day, lines):
        db.execute("set variable lines = ?::varchar[]", [list(lines)])
        return db.execute(f"select figure from ({sql}) where date is not distinct from ?", [day]).fetchall()

    assert any(traces.values())
    for name, rows in traces.items():
        for row in rows:
            sql, day, expected = (sums | others)[name], row.values["date"], [(row.values["figure"],)]
            lines = {f"{r.source_file}{r.source_line}" for sheet in row.sheets for r in sheet.records}
            assert row.doubts == [] and figure(sql, day, lines) == expected, sql
            for line in rng.sample(sorted(lines), min(3, len(lines))) if name in sums else ():
                assert figure(sql, day, lines - {line}) != expected, (sql, line)
