"""What was harvested and paid, by whom, and what a buyer's honey is made of."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby

from pipeline_assets.api import Page, Row, counted

GRADES = ["A", "B+", "B", "C", None]
DELIVERIES = """
select {group} as grouped, collection_date as "Date", beekeeper as "Beekeeper", collection_point as "Point",
    quality_grade as "Grade", weight_kg as "Honey, kg", price_paid_mzn as "Paid, MZN",
    parse_filename(source_file) || ':' || source_line as "Source"
from fct_harvests
order by {order}, collection_date, harvest_id
"""
BEEKEEPERS = """
select beekeeper_name as "Beekeeper", collection_point as "Point", delivery_count as "Deliveries",
    weight_kg as "Honey, kg", paid_mzn as "Paid, MZN", last_delivery_on as "Latest"
from dim_beekeepers order by strip_accents(beekeeper_key), collection_point
"""
LOT = """format(
    'Q{} {}, {}, {}',
    quarter(collection_date), year(collection_date), collection_point, coalesce('grade ' || quality_grade, 'no grade')
)"""
MOST_GROUPS, MOST_BARS = 400, 20


def write(page: Page) -> None:
    points = sorted(page.metrics("weight_kg", "paid_mzn", by=["collection_point"]), key=lambda row: -row["weight_kg"])
    if not points:
        return
    [total], quarters = page.metrics("weight_kg", "paid_mzn"), page.metrics("weight_kg", "paid_mzn", by=["quarter"])
    people = page.warehouse.value("select count(distinct beekeeper_key) from dim_beekeepers")
    latest = _quarter(quarters[-1]["quarter"])
    page.lead(
        f"Since {_quarter(quarters[0]['quarter'])} the cooperative has collected {total['weight_kg']:,.0f} kg of "
        f"honey and paid {total['paid_mzn']:,.2f} MZN for it. The most came from {points[0]['collection_point']}.",
        {
            f"Honey in {latest}": f"{quarters[-1]['weight_kg']:,.0f} kg",
            f"Paid in {latest}": f"{quarters[-1]['paid_mzn']:,.0f} MZN",
            "Beekeepers": f"{people:,}",
        },
    )
    _production(page, [point["collection_point"] for point in points[:MOST_BARS]])

    page.section("Beekeepers", "By name. Open one for their deliveries.")
    page.table(page.warehouse.rows(BEEKEEPERS), "Every beekeeper's totals at each point")
    for name, rows in _deliveries(page, "beekeeper", "strip_accents(beekeeper_key), beekeeper_key"):
        page.table(rows, f"{name}: {_summed(rows)}")

    page.section("For a buyer", "The deliveries that make up each point's honey of a grade in a quarter, newest first.")
    for name, rows in _deliveries(page, LOT, "date_trunc('quarter', collection_date) desc, grouped"):
        page.table(rows, f"{name}: {_summed(rows)}")


def _production(page: Page, largest: list[str]) -> None:
    page.section("Production and payments")
    by_point = [
        r
        for r in page.metrics("weight_kg", "paid_mzn", by=["collection_point", "quality_grade"])
        if r["collection_point"] in largest
    ]
    by_point.sort(key=lambda row: (GRADES.index(row["quality_grade"]), largest.index(row["collection_point"])))
    by_quarter = page.metrics("weight_kg", "paid_mzn", by=["quarter", "quality_grade"])
    by_quarter.sort(key=lambda row: GRADES.index(row["quality_grade"]))
    for metric, title, unit in (("weight_kg", "Honey", "kg"), ("paid_mzn", "Paid", "MZN")):
        page.bars(
            f"{title} by point and grade", [(_grade(r), r["collection_point"], r[metric]) for r in by_point], unit
        )
    for metric, title, unit in (("weight_kg", "Honey", "kg"), ("paid_mzn", "Paid", "MZN")):
        page.bars(
            f"{title} by quarter and grade", [(_grade(r), _quarter(r["quarter"]), r[metric]) for r in by_quarter], unit
        )
    rows = [
        {
            "Quarter": _quarter(r["quarter"]),
            "Point": r["collection_point"],
            "Grade": _grade(r),
            "Honey, kg": r["weight_kg"],
            "Paid, MZN": r["paid_mzn"],
        }
        for r in page.metrics("weight_kg", "paid_mzn", by=["quarter", "collection_point", "quality_grade"])
    ]
    page.table(rows, "By quarter, point and grade")


def _deliveries(page: Page, group: str, order: str) -> Iterator[tuple[str, list[Row]]]:
    rows = page.warehouse.rows(DELIVERIES.format(group=group, order=order))
    for _, (name, own) in zip(range(MOST_GROUPS), groupby(rows, key=lambda row: row["grouped"]), strict=False):
        yield name, [{heading: value for heading, value in row.items() if heading != "grouped"} for row in own]


def _summed(rows: list[Row]) -> str:
    return f"{sum(row['Honey, kg'] or 0 for row in rows):,.1f} kg in {counted(len(rows), 'delivery', 'deliveries')}"


def _grade(row: Row) -> str:
    return str(row["quality_grade"] or "No grade")


def _quarter(first_day: date) -> str:
    return f"Q{(first_day.month + 2) // 3} {first_day.year}"
