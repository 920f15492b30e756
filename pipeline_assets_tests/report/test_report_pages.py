import re

import pytest

from pipeline_assets_tests.report.pages import source, text, top
from pipeline_assets_tests.site import BATCHES, HONEY, MILL, REGISTER, SCADA, batch, deliveries, delivery, hourly

SALES = """Feed("sales", "Sales.", key=["no"], day="day", columns=[
    Code("no", required=True), Day("day", required=True), Text("product"),
    Exact("price"), Whole("quantity"), Exact("total_eur", unit="EUR", required=True)])"""
HEADER = "no,day,product,price,quantity,total_eur\n"
CHECK = 'Check("no_negative", "No sale is negative.", "from fct_sales where total_eur < 0")'


def test_the_mill_says_what_its_latest_day_lacks(site):
    site.drop("mill/mill1/sunday.csv", MILL + deliveries(range(1, 9), day=2))
    stray = delivery(9, 3).replace("2025-03", "2025-10")
    site.drop("mill/mill1/monday.csv", MILL + deliveries(range(1, 7), 3) + deliveries((7, 8), 3, "9 bags") + stray)
    site.drop("mill/mill1/notes.csv", "a,b\n1,2\n")
    site.attempt("mill", reports=True)
    notices, _, lead = top(site).partition("On 3 March 2025 Mill 1 took in 6,000 kg")
    assert "2 rows are in no total, in mill1/monday.csv. At stake: 10,000 MMK. The paddy weight is unknown" in notices
    assert "mill1/notes.csv could not be read" in notices and "mill2 is late" in notices
    assert "dated 3 October 2025, long after the rest (mill1/monday.csv line 10)" in notices
    assert "leaves out 2 rows" in lead and not re.search(r"\b(err|stg|raw|fct)_", notices)


def test_honey_owns_up_to_bad_dates_repeats_and_unknown_weights(site):
    rows = "Ana,2024-11-15,4,A,900\n" * 2 + "Lúcia,31/11/2024,30.5,A,9150\nZacarias,2024-11-16,heavy,B,70\n"
    site.drop("honey/harvest-data/buzi-q4.csv", HONEY + rows)
    site.build("honey", reports=True)
    assert "30.5 kg and 9,150 MZN" in top(site) and "At stake: 4 kg and 900 MZN" in top(site)
    assert "1 row counts with no weight" in top(site)
    assert "Zacarias unknown 70" in text(site) and "harvest-data 4 3 1 0" in text(site)


def test_three_batches_get_no_verdict(site):
    site.drop("textile/batches/a.csv", BATCHES + "".join(batch(number) for number in (1, 2, 3)))
    site.build("textile", reports=True)
    assert "0 of 3 batches" in top(site) and "too few to judge" in top(site) and "within" not in top(site)


@pytest.mark.long
def test_a_fleet_with_no_logs_claims_nothing_about_them(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.drop("wind/scada/a.csv", SCADA + hourly("T1", "2024-01-01"))
    site.build("wind", reports=True)
    assert "On 1 January 2024 the fleet made 24.0 MWh" in top(site) and "is on record" in top(site)
    assert "DK-01 24.0 unknown 50.0 100.0" in text(site)


def test_a_business_of_ones_own_is_compared_restated_and_told_of_failures(site):
    site.declare(SALES, f'Table("fct_sales", "Sales.", checks=[{CHECK}])', fct_sales="from stg_sales")
    rows = "A,2025-02-01,Rye,5,20,100\nB,2025-02-20,Rye,5,100,500\nC,2025-03-10,Cake,115.91,3,347.73\n"
    site.drop("shop/sales/a.csv", HEADER + rows)
    site.build(reports=True)
    assert "1 to 10 March 2025: total 347.73 EUR" in top(site) and "125.91" not in text(site)
    assert "against 1 to 10 February 2025 Total 347.73 EUR ▲ 248% from 100.00" in top(site) and "By product" in text(
        site
    )

    site.drop("shop/sales/a.csv", HEADER + rows.replace("500", "450"))
    site.build(reports=True)
    assert "Total for 20 February 2025 went from 500 EUR to 450 EUR" in top(site)
    assert re.search(r"Total, 20 Feb 2025 450 EUR 500 EUR .{16,17} sales/a.csv line 3", text(site))

    site.drop("shop/sales/b.csv", HEADER + "D,2025-03-11,Rye,5,1,-5\n")
    site.attempt(reports=True)
    assert re.search("published nothing.*No sale is negative.*sales/b.csv.*347.73", top(site))
    assert "Every check passes" not in text(site)

    site.write("businesses/shop/report.py", "def write(page):\n    raise ValueError\n")
    site.drop("shop/sales/c.csv", HEADER + "E,2025-03-12,Rye,5,1,5\n")
    site.attempt(reports=True)
    assert re.search("published nothing.*sales/c.csv.*could not be brought up to date.*347.73", top(site))
    assert source(site).count("<!--notices-->") == 1


def test_nothing_is_said_to_have_fallen_while_a_file_is_held(site):
    site.declare(SALES)
    site.drop("shop/sales/a.csv", HEADER + "A,2025-02-01,Rye,5,20,100\nB,2025-03-10,Rye,5,1,5\n")
    site.build(reports=True)
    assert "95% less" in top(site)
    site.drop("shop/sales/b.csv", HEADER + "C,03/04/2025,Rye,5,40,200\n")
    site.build(reports=True)
    assert site.held() and "95%" not in top(site)


def test_a_held_file_comes_with_its_answers(site):
    site.declare(SALES)
    site.drop("shop/sales/a.csv", HEADER + "A,03/04/2025,Rye,5,1,5\n")
    site.attempt(reports=True)
    assert "Meanwhile it is in no total" in top(site) and 'pipeline decide "shop/sales/a.csv" day-first' in top(site)


def test_currencies_are_never_added_to_each_other(site):
    site.declare('Feed("sales", "Sales.", columns=[Code("currency"), Exact("fee")])')
    site.drop("shop/sales/a.csv", "currency,fee\nEUR,10.5\nEUR,2\nUSD,100\n")
    site.build(reports=True)
    assert "12.50 EUR" in top(site) and "100 USD" in top(site) and "112.5" not in text(site)


def test_one_day_of_a_month_is_compared_with_that_day_a_year_before(site):
    site.write("pipeline.toml", '[mill]\nfirst_day = "2024-01-01"\n')
    march = "".join(deliveries((1, 2), day) for day in range(1, 32)).replace("2025-", "2024-")
    site.drop("mill/mill1/a.csv", MILL + march + deliveries(range(1, 6), kg=500))
    site.build("mill", reports=True)
    assert "1 March 2025, Mill 1 25.0 2,500 2,000 1 against 1" in text(site)


def test_a_weak_operator_costs_the_re_dyes_beyond_a_good_ones(site):
    failures = {1: 60, 2: 15, 3: 15}  # Of 300 batches each.
    rows = (
        batch(300 * (operator - 1) + n, operator=operator, score=3 if n < failed else 1, verdict="")
        for operator, failed in failures.items()
        for n in range(300)
    )
    site.drop("textile/batches/a.csv", BATCHES + "".join(rows))
    site.build("textile", reports=True)
    assert "10.0% of batches had to be dyed again, above the 5% target" in top(site)
    assert "Operator OP-1 45 15.0 60 300" in text(site)


def test_a_metric_that_a_measure_creates_says_which_records_count(site):
    site.declare(SALES, 'Table("fct_rye", "Rye.")', fct_rye="from stg_sales where product = 'Rye'")
    model = """semantic_models:
      - name: sales
        model: ref('fct_rye')
        primary_entity: sale
        defaults: {agg_time_dimension: sold_on}
        dimensions: [{name: sold_on, expr: day, type: time, type_params: {time_granularity: day}}]
        measures: [{name: takings, agg: sum, expr: total_eur, create_metric: true}]"""
    site.write("businesses/shop/metrics.yml", model)
    site.drop("shop/sales/a.csv", HEADER + "A,2025-03-01,Rye,5,8,40\nB,2025-03-01,Cake,9,100,900\n")
    site.build(reports=True)
    assert "takings 40 EUR, from 1 record" in top(site) and "Other figures" not in text(site)


@pytest.mark.parametrize(
    ("columns", "rows", "lead", "total"),
    [
        ("name,amount,discount", "A,100,1 B,40, C,,", "amount 40 + unknown, from 2", "Total 140 + unknown 1 3"),
        ("currency,amount", "EUR,100 EUR,40 EUR,", "amount 40 EUR + unknown, from 2", "Total 140 + unknown 3"),
        ("name,amount,extra", "A,100,1 B,40, C,2,", "amount 42, from 2", "Total 142 1 3"),
        ("name,went,came", "A,100, B,40, C,,7", "went 40, from 2", "Total 140 7 3"),
        ("name,currency,amount", "A,EUR,100 B,EUR,40 B,,", "amount 40 EUR, from 2", "Total 140 0 3"),
    ],
)
def test_a_total_says_when_a_blank_is_unknown(site, columns, rows, lead, total):
    declared = ", ".join(f"{'Text' if c in ('name', 'currency') else 'Exact'}('{c}')" for c in columns.split(","))
    site.declare(f'Feed("sales", "Sales.", day="day", columns=[Day("day", required=True), {declared}])')
    days = "2025-02-01", "2025-03-02", "2025-03-02"
    lines = "".join(f"{day},{row}\n" for day, row in zip(days, rows.split(), strict=True))
    site.drop("shop/sales/a.csv", f"day,{columns}\n{lines}")
    site.build(reports=True)
    assert lead in top(site) and total in text(site)
    assert ("unknown" in text(site)) == ("unknown" in lead) != ("% less" in top(site))
