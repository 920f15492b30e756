"""Each turbine's own sheet: its power curve, its parts over time, its stops, and the lines behind each day."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from pipeline_assets.api import Page, Row

LEAST_COVERAGE = 0.99
KNOWN_HOURS = {"availability": "logged_hours", "lost_energy_kwh": "judged_hours", "energy_availability": "judged_hours"}
"""For the metrics that leave some days out, the one that counts the hours of the rest."""
LOSSES = {"lost_unscheduled_kwh": "Unscheduled", "lost_scheduled_kwh": "Scheduled", "lost_unlogged_kwh": "Unlogged"}
STOPS = Page.Records(
    "stg_maintenance",
    {"Start, UTC": "start_time", "End, UTC": "end_time", "Kind": "maintenance_type"},
    day="start_date",
)
# A turbine's day is many readings, so it is given with the first and the last of their lines.
DAYS = """(
    select losses.*, reading_count, source_file, source_line, last_line
    from fct_turbine_losses as losses
    left join (
        select turbine_id, reading_date, sum(readings) as reading_count, arg_max(source_file, readings) as source_file,
            arg_max(first_line, readings) as source_line, arg_max(last_line, readings) as last_line
        from (
            select turbine_id, reading_date, source_file, count(*) as readings,
                min(source_line) as first_line, max(source_line) as last_line
            from stg_scada where {period} group by all
        ) group by all
    ) using (turbine_id, reading_date)
    where {period})"""
CURVES = """
with bins as (
    select turbine_id, farm_id, rated_power_kw, wind_bin_ms, sum(reading_count) as readings,
        weighted_avg(mean_power_kw, reading_count) as power_kw
    from fct_power_curves join dim_turbine using (turbine_id)
    where {period} group by all having readings >= 3
)
select turbine_id, wind_bin_ms::double, power_kw,
    rated_power_kw * avg(power_kw / rated_power_kw) over (
        partition by farm_id, wind_bin_ms rows between unbounded preceding and unbounded following exclude current row
    )
from bins order by all
"""
VERSIONS = """
select turbine_id, if(year(effective_from) > 1900, effective_from::date, null) as "From",
    gearbox_model as "Gearbox", blade_model as "Blades", software_version as "Software", generator_model as "Generator"
from dim_turbine_configuration
qualify row_number() over (partition by turbine_id order by effective_from desc) <= 20
order by turbine_id, effective_from desc
"""


def turbine_days(period: Page.Period) -> Page.Records:
    return Page.Records(
        DAYS.format(period=period.sql("reading_date")),
        {
            "Day": "reading_date",
            "Turbine": "turbine_id",
            "Energy, kWh": "if(reading_count > 0, energy_kwh::decimal(18, 3), null)",
            "Lost, kWh": "lost_energy_kwh::decimal(18, 3)",
            "Readings": "coalesce(reading_count, 0)",
            "Last line": "last_line",
        },
        day="reading_date",
        totals=["Energy, kWh", "Lost, kWh"],
        note="The source is a day's first line, in the file with most of its readings.",
    )


def turbine_sheets(page: Page, period: Page.Period, turbines: list[Row]) -> dict[str, Page.Sheet]:
    warehouse = page.warehouse
    curves: dict[str, list[tuple[str, float, float]]] = defaultdict(list)
    versions: dict[str, list[Row]] = defaultdict(list)
    for turbine, speed, own, others in warehouse.tuples(CURVES.format(period=period.sql("reading_date"))):
        curves[turbine] += [(turbine, speed, own), *([] if others is None else [("Its neighbours", speed, others)])]
    for version in warehouse.rows(VERSIONS):
        versions[version.pop("turbine_id")].append(version | {"From": version["From"] or "the start"})
    stopped = set(warehouse.column("select distinct turbine_id from stg_maintenance"))
    sheets, days = {}, turbine_days(period)
    for row in turbines:
        turbine = row["turbine_id"]
        sheet = sheets[turbine] = page.sheet(f"Turbine {turbine}")
        figures = {
            "Energy": Page.Figure(row["mwh"], "MWh", places=1, note=basis(row, "energy_kwh")),
            "Lost": Page.Figure(mwh(row["lost_energy_kwh"]), "MWh", places=1, note=basis(row, "lost_energy_kwh")),
            **{
                label: Page.Figure(percent(row[name]), "%", note=basis(row, name))
                for label, name in (("Availability", "availability"), ("Against its neighbours", "relative_output"))
            },
        }
        sheet.lead("", figures, period)
        note = "Beside its neighbours on the same days, so the season is the same for both."
        has_curve = len({speed for _, speed, _ in curves[turbine]}) > 1
        sheet.section("Power curve", note if has_curve else "There are too few readings with a wind speed.")
        sheet.lines("Power while producing", curves[turbine], "kW", x_label="wind speed, m/s")
        sheet.section("Days")
        sheet.list_records(days.where(turbine, period, {"turbine_id": turbine}))
        if turbine in stopped:
            sheet.section("Logged stops")
            sheet.list_records(STOPS.where(turbine, equal={"turbine_id": turbine}))
        sheet.section("Parts and software", "Its latest 20 versions." if len(versions[turbine]) == 20 else "")
        sheet.table(versions[turbine], query="from dim_turbine_configuration")
    return sheets


def basis(row: Row, metric: str) -> str:
    """What a figure rests on, if that is not the whole period."""
    share = min(
        row["data_coverage"] or 0, (row[KNOWN_HOURS.get(metric, "period_hours")] or 0) / (row["period_hours"] or 1)
    )
    return f"from {share:.0%} of the time" if row[metric] is not None and 0 < share < LEAST_COVERAGE else ""


def mwh(kwh: Any) -> Decimal | None:
    """To the kWh."""
    return None if kwh is None else round(Decimal(str(kwh)) / 1000, 3)


def percent(share: Any) -> float | None:
    """Only the whole is shown as 100.0."""
    if share is None:
        return None
    return 99.9 if 0.999 < share < 1 else 100 * float(share)
