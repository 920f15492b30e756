"""How the fleet ran lately, where energy was lost, and whether each upgrade paid."""

from datetime import timedelta

from pipeline_assets.api import Page, Row, counted

from .report_turbines import LEAST_COVERAGE, LOSSES, basis, mwh, percent, turbine_days, turbine_sheets
from .report_upgrades import upgrades_answer, write_upgrades

SHARES = {"availability": "Availability", "capacity_factor": "Capacity factor", "data_coverage": "Data coverage"}
OUTPUT = ("energy_kwh", *SHARES, "period_hours", "logged_hours")
LOSS = ("lost_energy_kwh", *LOSSES, "energy_availability", "relative_output", "judged_hours")
RECENT_DAYS, MOST_BARS, MOST_NAMED = 30, 8, 5
ONE_DAY = timedelta(1)


def write(page: Page) -> None:
    if not (span := page.span("(from fct_turbine_daily where reading_count > 0)", "reading_date")):
        page.lead("There are no readings yet, so nothing can be judged.")
        return
    recent = Page.Period.ending(span.last, RECENT_DAYS).within(span)
    turbines = _figures(page, recent, "turbine_id")
    sheets = turbine_sheets(page, recent, turbines)
    _standing_turbines(page, span, sheets)
    _lead(page, recent, span)
    _lost_energy(page, recent, turbines, sheets)
    _against_neighbours(page, recent, turbines, sheets)
    write_upgrades(page, sheets)
    _farms(page, recent, span)


def _standing_turbines(page: Page, span: Page.Period, sheets: dict[str, Page.Sheet]) -> None:
    """Those that are silent on the latest day, and those that have made nothing since they stood still in wind."""
    turbines = page.warehouse.rows(f"""
        select turbine_id, max(reading_date) filter (reading_count > 0) as last_heard,
            max(reading_date) filter (energy_kwh > 0) as last_ran,
            max(reading_date) filter (unlogged_downtime_hours > 0) as last_stood, min(reading_date) as first_day
        from fct_turbine_daily
        semi join (from dim_turbine where status is distinct from 'decommissioned') using (turbine_id)
        where {span.sql("reading_date")} group by 1 order by 1""")
    silent = {
        t["turbine_id"]: t["last_heard"] + ONE_DAY for t in turbines if (t["last_heard"] or span.last) < span.last
    }
    standing = {
        t["turbine_id"]: t["last_ran"] + ONE_DAY if t["last_ran"] else t["first_day"]
        for t in turbines
        if t["turbine_id"] not in silent and t["last_stood"] and (not t["last_ran"] or t["last_ran"] < t["last_stood"])
    }
    for since, what, advice in (
        (standing, "stood still in wind, with no stop in the log", "Find out why, or log the stop."),
        (silent, "sent no readings", "Check that the files still arrive."),
    ):
        if since:
            names = page.listed((f"{name} since {Page.Period.ending(day)}" for name, day in since.items()), MOST_NAMED)
            opens = sheets.get(next(iter(since))) if len(since) == 1 else None
            page.notice(f"{counted(len(since), 'turbine has', 'turbines have')} {what}: {names}.", advice, opens)


def _lead(page: Page, recent: Page.Period, span: Page.Period) -> None:
    [fleet] = _figures(page, recent)
    [before] = _figures(page, recent.before()) if recent.before().first >= span.first else [{}]
    answer = f"{'From' if recent.days > 1 else 'On'} {recent} the fleet made {page.amount(fleet['mwh'], 'MWh', 1)}"
    lost = mwh(fleet["lost_energy_kwh"])
    answer += "." if lost is None else f", and lost {page.amount(lost, 'MWh', 1)} to stops and derating."
    if fleet["data_coverage"] < LEAST_COVERAGE:
        answer += f" Readings cover only {fleet['data_coverage']:.0%} of that time."
    days = turbine_days(recent).where("Each turbine's days", recent)

    def figure(metric: str, unit: str) -> Page.Figure:
        now, then = ((percent if unit == "%" else mwh)(row.get(metric)) for row in (fleet, before))
        return Page.Figure(now, unit, before=then, metric=metric, opens=days, note=basis(fleet, metric), places=1)

    figures = {
        "Energy": figure("energy_kwh", "MWh"),
        "Lost": figure("lost_energy_kwh", "MWh"),
        "Energy availability": figure("energy_availability", "%"),
        "Capacity factor": figure("capacity_factor", "%"),
    }
    page.lead(f"{answer} {upgrades_answer(page)}", figures, recent, recent.before())


def _lost_energy(page: Page, recent: Page.Period, turbines: list[Row], sheets: dict[str, Page.Sheet]) -> None:
    page.section(
        "Lost energy",
        f"{recent}. What each turbine would have made while it stood still or was derated, by the cause in the "
        "maintenance log. Open a turbine for its power curve, its parts and its days.",
    )
    ranked = sorted(turbines, key=lambda row: (row["lost_energy_kwh"] is None, -(row["lost_energy_kwh"] or 0)))
    worst = [row for row in ranked[:MOST_BARS] if row["lost_energy_kwh"]]
    bars = [(cause, row["turbine_id"], float(row[name]) / 1000) for name, cause in LOSSES.items() for row in worst]
    page.bars("The greatest losses", bars, "MWh")
    rows = [
        {"Turbine": row["turbine_id"], **_losses(row)}
        | {"Availability, %": _share(row, "availability"), "Energy availability, %": _share(row, "energy_availability")}
        | {"opens": sheets[row["turbine_id"]]}
        for row in ranked
    ]
    page.table(rows, totals=list(_losses(ranked[0])), query="from fct_turbine_losses")


def _losses(row: Row) -> Row:
    """The causes are rounded first, so that they add up to the loss."""
    causes = {f"{cause}, MWh": mwh(row[name]) for name, cause in LOSSES.items()}
    lost = None if row["lost_energy_kwh"] is None else sum(filter(None, causes.values()))
    return {"Lost, MWh": Page.Noted(lost, basis(row, "lost_energy_kwh")), **causes}


def _against_neighbours(page: Page, recent: Page.Period, turbines: list[Row], sheets: dict[str, Page.Sheet]) -> None:
    page.section(
        "Against their neighbours",
        f"{recent}, the weakest first. At 100% a turbine makes as much as the others of its farm while all run "
        "normally. One that stands in wakes is always low, so watch for a fall.",
    )
    earlier = page.metrics("relative_output", by=["turbine_id"], period=recent.before())
    before = {r["turbine_id"]: r["relative_output"] for r in earlier}
    rows = [
        {
            "Turbine": row["turbine_id"],
            "Output, %": _share(row, "relative_output"),
            f"The {counted(recent.days, 'day')} before, %": percent(before.get(row["turbine_id"])),
            "Energy, MWh": row["mwh"],
            "opens": sheets[row["turbine_id"]],
        }
        for row in sorted(turbines, key=lambda row: (row["relative_output"] is None, row["relative_output"]))
    ]
    page.table(rows, query="from fct_turbine_metrics")


def _farms(page: Page, recent: Page.Period, span: Page.Period) -> None:
    page.section(
        "The farms",
        f"The table is for {recent}. Availability is the time not lost to unscheduled stops or to standing still in "
        "wind, and is unknown for a farm with no maintenance log. Capacity factor is energy as a share of full power, "
        "and data coverage the time that readings cover.",
    )
    months = page.metrics(*OUTPUT, by=["farm_id", "month"], period=span)
    for name in ("capacity_factor", "availability"):
        points = [
            (row["farm_id"], row["month"], percent(row[name]) if row["data_coverage"] else None) for row in months
        ]
        page.lines(f"{SHARES[name]} by month, {span}", points, "%")
    rows = [
        {"Farm": row["farm_id"], **_output(row)}
        | {"opens": turbine_days(recent).where(f"Farm {row['farm_id']}", recent, {"farm_id": row["farm_id"]})}
        for row in _figures(page, recent, "farm_id")
    ]
    page.table(rows)
    rows = [
        {"Month": f"{Page.Period.month_of(row['month']).within(span)}, {row['farm_id']}", **_output(_known(row))}
        for row in sorted(months, key=lambda row: row["month"], reverse=True)
    ]
    page.table(rows, "Each farm by month")


def _figures(page: Page, period: Page.Period, *by: str) -> list[Row]:
    return [_known(row) for row in page.metrics(*OUTPUT, *LOSS, by=by, period=period)]


def _known(row: Row) -> Row:
    """With no readings, a turbine's energy is unknown, and not 0."""
    if not row["data_coverage"]:
        return row | {"mwh": None, "energy_kwh": None, "capacity_factor": None}
    return row | {"mwh": float(row["energy_kwh"]) / 1000}


def _output(row: Row) -> Row:
    return {"Energy, MWh": row["mwh"]} | {f"{label}, %": _share(row, name) for name, label in SHARES.items()}


def _share(row: Row, metric: str) -> Page.Noted:
    return Page.Noted(percent(row[metric]), "" if metric == "data_coverage" else basis(row, metric))
