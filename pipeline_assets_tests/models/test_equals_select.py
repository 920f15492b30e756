"""Every table equals its SELECT, whatever the SQL and whatever arrived when."""

import os
import random
from contextlib import nullcontext
from datetime import date

import pytest

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.errors import UsageError
from pipeline_assets_tests.models import shop
from pipeline_assets_tests.models.shop import DAILY, HISTORY, PRICES, SALES, declare

SEEDS = range(int(os.environ.get("SEEDS", "1")))


def differences(site, selects):
    with site.connect() as db:
        rows = {
            sql: [db.execute(f"from ({q}) order by all").fetchall() for q in (f"from {name}", sql)]
            for name, sql in selects.items()
        }
    return [sql for sql, (stored, selected) in rows.items() if stored != selected]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.long
def test_generated_daily_tables_equal_their_selects_after_each_arrival(site, seed):
    rng, steps = random.Random(seed), shop.ADDITIVE_STEPS + shop.OTHER_STEPS + shop.NEGATING_STEPS
    selects = {"int_sales": "select no, date, item, amount from stg_sales"}
    selects |= {f"fct_{n}": shop.random_select(rng, steps, rng.choice(["stg_sales", "int_sales"])) for n in range(10)}
    declare(site, HISTORY | {name: (DAILY, sql) for name, sql in selects.items()})
    site.drop("shop/prices/0.csv", PRICES + "tea,2025-01-02,2\npie,2024-01-01,3\n")
    sales = shop.random_sales(rng, range(12)).splitlines(keepends=True)
    site.drop("shop/sales/0.csv", SALES + "".join(sales))
    site.build()
    for number, arrival in enumerate(rng.sample(["late", "edited", "price"], 3), start=1):
        match arrival:
            case "late":
                site.drop(f"shop/sales/{number}.csv", SALES + shop.random_sales(rng, [100 + number]))
            case "edited":
                sales[number] = sales[number].rsplit(",", 1)[0] + f",{rng.randint(10, 20)}\n"
                site.drop("shop/sales/0.csv", SALES + "".join(sales[:-1]))
            case "price":
                site.drop(f"shop/prices/{number}.csv", PRICES + f"tea,2025-01-0{number + 2},{number + 3}\n")
        site.build()
        assert differences(site, selects) == []


def test_a_day_is_rebuilt_alone_where_that_is_safe_and_the_run_says_once_where_it_is_not(site):
    selects = {
        "fct_sums": "select date, sum(amount) from stg_sales group by 1",
        "fct_running": "select date, sum(sum(amount)) over (order by date) from stg_sales group by date",
        "fct_pivot": "pivot (select date, item, amount from stg_sales) on item using sum(amount)",
    }
    declare(site, {name: (DAILY, sql) for name, sql in selects.items()})
    first = site.load("shop/sales", ("a.csv", SALES + "1,2025-01-02,,tea,10\n2,2025-01-05,,tea,20\n"))
    assert first["fct_sums"].notes == [] and "window over several days" in first["fct_running"].notes[0]
    late = site.load("shop/sales", ("b.csv", SALES + "3,2025-01-01,,pie,5\n"))
    assert [(late[name].days_rebuilt, late[name].notes) for name in selects] == [(1, []), (3, []), (3, [])]
    assert differences(site, selects) == []


def test_the_day_on_which_a_span_used_to_end_is_rebuilt_when_it_runs_on(site):
    spans = "select item, min(since) as first_on, max(since) as last_on from stg_prices group by 1"
    inside = "select date, amount from stg_sales, int_spans where date >= first_on and date < last_on"
    declaration = 'Table("{}", "Spans.", day="first_on", until="last_on")'
    declare(site, {"int_spans": (declaration, spans), "fct_inside": (DAILY, inside)})
    site.drop("shop/sales/a.csv", SALES + "".join(f"{day},2025-01-0{day},,tea,1\n" for day in range(1, 8)))
    site.load("shop/prices", ("a.csv", PRICES + "tea,2025-01-01,1\ntea,2025-01-04,1\n"))
    assert site.load("shop/prices", ("b.csv", PRICES + "tea,2025-01-05,1\n"))["fct_inside"].days_rebuilt == 2
    assert differences(site, {"fct_inside": inside}) == []


def test_a_model_that_reads_the_clock_is_stale_each_day(site, monkeypatch):
    declare(
        site,
        {"fct_ages": (DAILY, "select date, current_date - date as age from stg_sales"), "fct_all": "from stg_sales"},
    )
    site.load("shop/sales", ("a.csv", SALES + "1,2025-01-02,,tea,10\n2,2025-01-05,,tea,20\n"))
    assert site.stale() == []
    monkeypatch.setattr(BusinessContext, "today", date(2099, 1, 1))
    outcomes = site.build()
    assert outcomes["fct_ages"].days_rebuilt == 2 and "fct_all" not in outcomes


def test_a_failed_parity_shows_the_records_that_were_lost_and_doubled(site):
    parity = 'parity=[Parity(["stg_sales"], ours="sum(sales)")]'
    select = "select date, count(*) as sales from int_priced group by 1"
    declare(
        site,
        {
            "int_priced": (DAILY, "select date, amount * price as worth from stg_sales join stg_prices using (item)"),
            "fct_days": (f'Daily("{{}}", "Days.", key=["date"], day="date", {parity})', select),
        },
    )
    site.drop("shop/prices/p.csv", PRICES + "tea,2025-01-01,1\nbun,2025-01-01,1\nbun,2025-01-02,2\n")
    site.drop("shop/sales/s.csv", SALES + "1,2025-01-02,,tea,1\n2,2025-01-02,,pie,2\n3,2025-01-03,,bun,3\n")
    outcome = site.attempt()["fct_days"]
    [result] = [result for result in outcome.check_results if not result.passed]
    assert [(row["problem"], row["source_line"]) for row in result.examples] == [("lost", 3), ("doubled", 4)]
    assert "shop/sales/s.csv:3 (2,2025-01-02,,pie,2)" in outcome.failure


@pytest.mark.parametrize(
    ("sql", "is_built"),
    [("select ';' as a; -- Done.\n;", True), ("select 1; select 2", False), ("create table t as select 1", False)],
)
def test_a_model_is_one_select(site, sql, is_built):
    declare(site, {"fct_one": sql})
    step = graph_of(site.context())["fct_one"]
    with nullcontext() if is_built else pytest.raises(UsageError, match="exactly one SELECT"):
        assert step.sql() == "select ';' as a"


def test_a_parity_holds_when_the_table_moves_its_rows_to_other_days(site):
    declaration = 'Daily("{}", "Paid.", day="date", parity=[Parity(["stg_sales"])])'
    declare(site, {"fct_paid": (declaration, "select paid_on as date from stg_sales")})
    site.load("shop/sales", ("a.csv", SALES + "1,2025-01-02,2025-01-09,tea,10\n2,2025-01-02,,tea,10\n"))
    assert site.column("from fct_paid order by 1") == [date(2025, 1, 9), None]


def test_a_daily_table_follows_an_input_that_has_no_days_of_its_own(site):
    select = "select date, (select count(*) from err_sales) as errors from stg_sales"
    declare(site, {"fct_errors": (DAILY, select)})
    site.load("shop/sales", ("a.csv", SALES + "1,2025-01-02,,tea,10\n"), ("b.csv", SALES + "2,never,,tea,1\n"))
    assert site.rows("from fct_errors") == [(date(2025, 1, 2), 1)]
