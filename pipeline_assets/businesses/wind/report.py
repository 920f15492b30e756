"""Did each upgrade pay, and how is the fleet running?"""

from collections import Counter

from pipeline_assets.api import Page, Row, counted

# The clearest gains and losses come first.
UPGRADES = """
from fct_upgrade_impact
where verdict <> 'part of a toggle test'
order by verdict = 'improved' desc, verdict = 'worse' desc, abs(uplift_pct) desc nulls last, turbine_id, change_date
"""
LOSSES = """
select turbine_id as "Turbine", lost_energy_kwh::double / 1000 as "Lost, MWh",
    lost_scheduled_kwh::double / 1000 as "Scheduled", lost_unscheduled_kwh::double / 1000 as "Unscheduled",
    lost_unlogged_kwh::double / 1000 as "Unlogged", 100 * energy_availability as "Energy availability, %",
    100 * relative_output as "Output against neighbours, %"
from fct_turbine_metrics order by lost_energy_kwh desc nulls last, turbine_id
"""
VERSIONS = """
select turbine_id as "Turbine", effective_from::date as "From, UTC",
    if(is_current, null, effective_to::date) as "Until",
    gearbox_model as "Gearbox", blade_model as "Blades", software_version as "Software", generator_model as "Generator"
from dim_turbine_configuration order by turbine_id, effective_from
"""
SHARES = {"availability": "Availability", "capacity_factor": "Capacity factor", "data_coverage": "Data coverage"}
MOST_INTERVALS, MOST_TIMELINES = 15, 25


def write(page: Page) -> None:
    [fleet] = page.metrics(*SHARES, "energy_kwh")
    upgrades = page.warehouse.rows(UPGRADES)
    if fleet["energy_kwh"] is not None:
        figures = {label: "unknown" if fleet[name] is None else f"{fleet[name]:.1%}" for name, label in SHARES.items()}
        page.lead(_answer(upgrades), {"Energy": f"{fleet['energy_kwh'] / 1000:,.0f} MWh"} | figures)
    else:
        page.lead("There are no readings yet, so nothing can be judged.")
    if upgrades:
        _upgrades(page, upgrades)
    _farms(page)
    page.section("Lost energy", "What each turbine would have made while it stood still or was derated.")
    page.table(page.warehouse.rows(LOSSES), "Every turbine, the greatest loss first")
    page.section("Each turbine's configuration")
    newest = sorted(upgrades, key=lambda change: change["change_date"], reverse=True)
    shown = list(dict.fromkeys(change["turbine_id"] for change in newest))[:MOST_TIMELINES]
    changes = [(c["component_type"], c["turbine_id"], c["change_date"]) for c in newest if c["turbine_id"] in shown]
    page.timeline("The turbines changed most recently", changes)
    page.table(page.warehouse.rows(VERSIONS), "Every turbine's versions")


def _answer(upgrades: list[Row]) -> str:
    if not upgrades:
        return "No part or software has been changed, so there is no upgrade to judge."
    verdicts, best = Counter(upgrade["verdict"] for upgrade in upgrades), upgrades[0]
    total = counted(len(upgrades), "change")
    harm = f" {verdicts['worse']} made things worse." if verdicts["worse"] else ""
    if not verdicts["improved"]:
        early = f" {verdicts['insufficient data']} can't be judged yet." if verdicts["insufficient data"] else ""
        return f"Of {total}, none has been shown to raise output.{harm}{early}"
    return (
        f"Of {total}, {verdicts['improved']} raised output{', most of all' * (verdicts['improved'] > 1)}: "
        f"the {best['component_type']} change on {best['turbine_id']} gained {best['uplift_pct']:.1f}% "
        f"(likely {best['ci_low_pct']:.1f} to {best['ci_high_pct']:.1f}%).{harm}"
    )


def _upgrades(page: Page, upgrades: list[Row]) -> None:
    page.section(
        "Did each upgrade pay?",
        "Each turbine is compared with unchanged ones of its farm at the same instants, so the weather cancels out. "
        "A bar is a 90% interval: about one change in ten that did nothing will still seem to clear zero.",
    )
    measured = [upgrade for upgrade in upgrades if upgrade["uplift_pct"] is not None]
    page.intervals(
        "Change in energy" + (f": the {MOST_INTERVALS} clearest" if len(measured) > MOST_INTERVALS else ""),
        [(_named(u), u["uplift_pct"], u["ci_low_pct"], u["ci_high_pct"]) for u in measured[:MOST_INTERVALS]],
        "%",
        no_effect=0,
    )
    rows = [
        {
            "Turbine": u["turbine_id"],
            "Date, UTC": u["change_date"].date(),
            "Change": f"{u['component_type']}: {u['new_value']}",
            "Gain, %": u["uplift_pct"],
            "90% interval": f"{u['ci_low_pct']:.1f} to {u['ci_high_pct']:.1f}" if u["uplift_pct"] is not None else "",
            "Smallest gain that would show, %": u["detectable_gain_pct"],
            "MWh a year": u["gain_mwh_per_year"],
            "Compared with": u["reference_turbines"],
            "Verdict": f"{u['verdict']}. {u['remark']}" if u["remark"] else u["verdict"],
        }
        for u in upgrades
    ]
    page.table(rows, (f"All {len(rows)} changes" if len(rows) > MOST_INTERVALS else ""))


def _farms(page: Page) -> None:
    page.section(
        "The farms",
        "Availability is the time not lost to unscheduled stops, capacity factor the energy as a share of "
        "full power, and data coverage the time that readings cover. With no log, availability is unknown.",
    )
    months = page.metrics(*SHARES, "energy_kwh", by=["farm_id", "month"])
    for name, label in SHARES.items():
        page.lines(f"{label} by month", [(row["farm_id"], row["month"], _percent(row[name])) for row in months], "%")
    page.table([_farm_row(row) for row in page.metrics(*SHARES, "energy_kwh", by=["farm_id"])])
    page.table([{"Month": f"{row['month']:%Y-%m}"} | _farm_row(row) for row in months], "Each farm by month")


def _farm_row(row: Row) -> Row:
    shares = {f"{label}, %": _percent(row[name]) for name, label in SHARES.items()}
    return {"Farm": row["farm_id"], "Energy, MWh": row["energy_kwh"] / 1000} | shares


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _named(upgrade: Row) -> str:
    return f"{upgrade['turbine_id']} {upgrade['component_type']}"
