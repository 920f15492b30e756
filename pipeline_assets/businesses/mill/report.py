"""What came in on the latest day, and how that compares."""

from pipeline_assets.api import Page, counted

SIDE_BY_SIDE = """
with day as (from fct_daily_operations where mill_date = $1)
select measure as " ", max(value) filter (mill_id = 1) as "Mill 1", max(value) filter (mill_id = 2) as "Mill 2"
from (
    select mill_id,
        unnest(range(9)) as place,
        unnest([
            'Paddy, kg', 'Deliveries', 'Farmers', 'Moisture', 'Grade A', 'Grade B', 'Grade C',
            'Paid for paddy, MMK', 'Advances, MMK'
        ]) as measure,
        unnest([
            format('{:,.0f}', paddy_weight_kg::double), format('{:,}', delivery_count), format('{:,}', farmer_count),
            format('{:.1f}%', avg_moisture_pct),
            format('{:.0f}%', 100 * grade_a_kg / nullif(paddy_weight_kg, 0)),
            format('{:.0f}%', 100 * grade_b_kg / nullif(paddy_weight_kg, 0)),
            format('{:.0f}%', 100 * grade_c_kg / nullif(paddy_weight_kg, 0)),
            format('{:,}', delivery_paid_mmk), format('{:,}', advance_paid_mmk)
        ]) as value
    from day
)
group by place, measure
order by place
"""
GRADE_MIX = """
select unnest(['A', 'B', 'C', 'No grade']), 'Mill ' || mill_id,
    unnest([grade_a_kg, grade_b_kg, grade_c_kg, ungraded_kg])
from fct_daily_operations where mill_date = ? order by mill_id
"""
FARMERS = """
select farmer_name as "Farmer", delivery_count as "Deliveries", paddy_weight_kg as "Paddy, kg",
    delivery_paid_mmk as "Paid for paddy, MMK", advance_paid_mmk as "Advances, MMK", last_seen_on as "Last seen"
from dim_farmers order by farmer_key
"""
TREND_DAYS = 90


def write(page: Page) -> None:
    days = page.metrics("paddy_weight_kg", "paid_mmk", by=["day"])
    if not days:
        return
    latest, warehouse = days[-1], page.warehouse
    farmers, advances = warehouse.tuples(
        """select count(distinct farmer_key) filter (not is_advance_payment), sum(price_mmk) filter (is_advance_payment)
        from int_daily_operations where mill_date = ?""",
        latest["day"],
    )[0]
    page.lead(
        f"On {latest['day']:%d %B %Y} the mills took in {latest['paddy_weight_kg']:,.0f} kg of paddy "
        f"from {counted(farmers, 'farmer')}, and paid out {latest['paid_mmk']:,} kyat.",
        {
            "Paddy that day": f"{latest['paddy_weight_kg']:,.0f} kg",
            "A usual day": f"{sorted(day['paddy_weight_kg'] for day in days[-15:])[len(days[-15:]) // 2]:,.0f} kg",
            "Of the pay, advances": f"{advances or 0:,} MMK",
        },
    )
    page.section("The latest day, side by side")
    page.bars("Paddy by grade", [bar for bar in warehouse.tuples(GRADE_MIX, latest["day"]) if bar[2]], "kg")
    page.table(warehouse.rows(SIDE_BY_SIDE, latest["day"]))

    first = days[-TREND_DAYS:][0]["day"]
    page.section("Trends", f"Since {first:%d %B %Y}.")
    recent = [row for row in page.metrics("paddy_weight_kg", "paid_mmk", by=["mill_id", "day"]) if row["day"] >= first]
    page.lines("Paddy a day", [(f"Mill {r['mill_id']}", r["day"], r["paddy_weight_kg"]) for r in recent], "kg")
    page.lines("Paid a day, with advances", [(f"Mill {r['mill_id']}", r["day"], r["paid_mmk"]) for r in recent], "MMK")
    moisture = "select 'Mill ' || mill_id, mill_date, avg_moisture_pct from fct_daily_operations where mill_date >= ?"
    page.lines("Moisture", warehouse.tuples(f"{moisture} order by all", first), "%")

    _year_over_year(page)
    page.section("Farmers", "Deliveries and advances at both mills together.")
    everyone = warehouse.rows(FARMERS)
    page.table(everyone, f"Every farmer, by name ({len(everyone):,})")


def _year_over_year(page: Page) -> None:
    months = {row["month"]: row["paddy_weight_kg"] for row in page.metrics("paddy_weight_kg", by=["month"])}
    years = sorted({month.year for month in months})
    note = "The latest month may not be over." if len(years) > 1 else "There is no earlier year to compare with yet."
    page.section("Year over year", note)
    if len(years) > 1:
        page.lines("Paddy a month", [(str(m.year), m.month, kg) for m, kg in months.items()], "kg", x_label="month")
    rows = []
    for month, kilograms in reversed(months.items()):
        before = months.get(month.replace(year=month.year - 1))
        change = f"{kilograms / before - 1:+.0%}" if before else ""
        rows.append({"Month": f"{month:%B %Y}", "Paddy, kg": kilograms, "A year before, kg": before, "Change": change})
    page.table(rows[:12])
