"""How the fleet ran lately, where energy was lost, and whether each upgrade paid."""

from pipeline_assets.api import Page, Row, counted

from .report_turbines import LOSSES, mwh, percent, turbine_days, turbine_sheets
from .report_upgrades import upgrades_answer, write_upgrades

SHARES = {"availability": "Availability", "capacity_factor": "Capacity factor", "data_coverage": "Data coverage"}
OUTPUT = ("energy_kwh", *SHARES)
LOSS = ("lost_energy_kwh", *LOSSES, "energy_availability", "relative_output")
RECENT_DAYS, MOST_BARS, LEAST_COVERAGE = 30, 8, 0.98


def write(page: Page) -> None:
    if not (span := page.span("(from fct_turbine_daily where reading_count > 0)", "reading_date")):
        page.lead("There are no readings yet, so nothing can be judged.")
        return
    recent = Page.Period.ending(span.last, RECENT_DAYS).within(span)
    turbines = _figures(page, recent, "turbine_id")
    sheets = turbine_sheets(page, recent, turbines)
    _silent_turbines(page, span)
    _lead(page, recent)
    _lost_energy(page, recent, turbines, sheets)
    _against_neighbours(page, recent, turbines, sheets)
    write_upgrades(page, sheets)
    _farms(page, recent, span)


def _silent_turbines(page: Page, span: Page.Period) -> None:
    silent = page.warehouse.column(
        """select turbine_id from dim_turbine
        anti join (from fct_turbine_daily where reading_date = ? and reading_count > 0) using (turbine_id)
        semi join fct_turbine_daily using (turbine_id)
        where status is distinct from 'decommissioned' order by 1""",
        span.last,
    )
    if silent:
        names = ", ".join(silent[:5]) + (f" and {len(silent) - 5} more" if len(silent) > 5 else "")
        page.notice(
            f"{counted(len(silent), 'turbine has', 'turbines have')} no readings for {Page.Period.ending(span.last)}: "
            f"{names}.",
            "Check that their files still arrive.",
        )


def _lead(page: Page, recent: Page.Period) -> None:
    [fleet] = _figures(page, recent)
    answer = f"{'From' if recent.days > 1 else 'On'} {recent} the fleet made {page.amount(fleet['mwh'], 'MWh', 1)}"
    lost = mwh(fleet["lost_energy_kwh"])
    answer += "." if lost is None else f", and lost {page.amount(lost, 'MWh', 1)} to stops and derating."
    if fleet["data_coverage"] < LEAST_COVERAGE:
        answer += f" Readings cover only {fleet['data_coverage']:.0%} of that time."
    days = turbine_days(recent).where("Each turbine's days", recent)
    figures: dict[str, Page.Figure] = {
        "Energy": (page.amount(fleet["mwh"], "MWh", 1), days),
        "Lost": (page.amount(lost, "MWh", 1), days),
        "Energy availability": page.amount(percent(fleet["energy_availability"]), "%"),
        "Capacity factor": page.amount(percent(fleet["capacity_factor"]), "%"),
    }
    page.lead(f"{answer} {upgrades_answer(page)}", figures, recent)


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
        | {"Energy availability, %": percent(row["energy_availability"]), "opens": sheets[row["turbine_id"]]}
        for row in ranked
    ]
    page.table(rows, totals=list(_losses(ranked[0])), query="from fct_turbine_losses")


def _losses(row: Row) -> Row:
    """The causes are rounded first, so that they add up to the loss."""
    causes = {f"{cause}, MWh": mwh(row[name]) for name, cause in LOSSES.items()}
    return {"Lost, MWh": None if row["lost_energy_kwh"] is None else sum(filter(None, causes.values())), **causes}


def _against_neighbours(page: Page, recent: Page.Period, turbines: list[Row], sheets: dict[str, Page.Sheet]) -> None:
    page.section(
        "Against their neighbours",
        f"{recent}, the weakest first. At 100% a turbine makes as much as the others of its farm while all run "
        "normally. One that stands in wakes is always low, so watch for a fall.",
    )
    before = {r["turbine_id"]: r["relative_output"] for r in _figures(page, recent.before(), "turbine_id")}
    rows = [
        {
            "Turbine": row["turbine_id"],
            "Output, %": percent(row["relative_output"]),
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
        f"The table is for {recent}. Availability is the time not lost to unscheduled stops, and is unknown for a farm "
        "with no maintenance log. Capacity factor is energy as a share of full power, and data coverage the time "
        "that readings cover.",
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
        return row | {"mwh": None, "capacity_factor": None}
    return row | {"mwh": float(row["energy_kwh"]) / 1000}


def _output(row: Row) -> Row:
    return {"Energy, MWh": row["mwh"]} | {f"{label}, %": percent(row[name]) for name, label in SHARES.items()}
