"""The owner's pages, each timed apart from the load before it, and the accountant's workbook."""

from datetime import date, timedelta
from typing import TYPE_CHECKING

from benchmarks import shops
from benchmarks.data import FIRST_DAY, Writer, days

if TYPE_CHECKING:
    from benchmarks.__main__ import Bench

_TURBINES, _SALES_A_DAY, _NEW_DAYS = 340, 13_700, 4


def pages(bench: "Bench") -> None:
    """On the first two of the new days a farm has its turn to measure its upgrades again, and on the others none."""
    bench.write(_readings, days(365))
    bench.time("wind: a year, with its page", "pipeline run wind")
    for day in days(_NEW_DAYS, FIRST_DAY + timedelta(365)):
        bench.write(_readings, [day])
        bench.time(f"wind: load {day}", "pipeline run wind --no-reports")
        bench.time(f"wind: the page after {day}", "pipeline run wind")

    rows = round(_SALES_A_DAY * bench.scale)
    bench.write(shops.declare, "keyed")
    bench.write(shops.sales, "keyed", days(366), rows)
    bench.time(f"shop: load {366 * rows:,} sales", "pipeline run shop --no-reports")
    bench.time("shop: its page", "pipeline run shop")
    bench.time(f"shop: a week's workbook, {7 * rows:,} lines", "pipeline export shop --to 2024-01-07 week.xlsx")


def _readings(writer: Writer, dates: list[date]) -> None:
    if dates[0] == FIRST_DAY:
        writer.fleet(_TURBINES, 365)
    for day in dates:
        writer.readings(_TURBINES, day)
