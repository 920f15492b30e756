"""Whether each upgrade paid, and how small a gain could have been seen."""

from collections import Counter

from pipeline_assets.api import Page, Row, counted

# The clearest gains and losses come first.
UPGRADES = """
from fct_upgrade_impact
where verdict <> 'part of a toggle test'
order by verdict = 'improved' desc, verdict = 'worse' desc, abs(uplift_pct) desc nulls last, turbine_id, change_date
"""
MOST_INTERVALS, MOST_TIMELINES = 12, 12


def upgrades_answer(page: Page) -> str:
    upgrades = page.warehouse.rows(UPGRADES)
    if not upgrades:
        if page.warehouse.value("select count(*) from stg_component_changes"):
            return "The logged changes have not been measured yet."
        return "No change of parts or software is on record, so no upgrade can be judged."
    verdicts, best = Counter(upgrade["verdict"] for upgrade in upgrades), upgrades[0]
    total = counted(len(upgrades), "logged change")
    harm = f" {verdicts['worse']} made things worse." if verdicts["worse"] else ""
    if verdicts["improved"]:
        return (
            f"Of {total}, {verdicts['improved']} raised output{', most of all' * (verdicts['improved'] > 1)}: "
            f"the {best['component_type']} change on {best['turbine_id']} in {best['change_date']:%B %Y} gained "
            f"{best['uplift_pct']:.1f}% (likely {_interval(best)}%).{harm}"
        )
    smallest = min((u["detectable_gain_pct"] for u in upgrades if u["detectable_gain_pct"] is not None), default=None)
    missed = f" A gain under {smallest:.1f}% could have been missed." if smallest else ""
    early = f" {verdicts['insufficient data']} can't be judged yet." if verdicts["insufficient data"] else ""
    return f"Of {total}, none has been shown to raise output.{harm}{missed}{early}"


def write_upgrades(page: Page, sheets: dict[str, Page.Sheet]) -> None:
    if not (upgrades := page.warehouse.rows(UPGRADES)):
        return
    page.section(
        "Did each upgrade pay?",
        "Each turbine is compared with unchanged ones of its farm at the same instants, so the weather cancels out. "
        "A bar is a 90% interval, and grey if it touches zero. About one change in ten that did nothing will still "
        "seem to clear zero. A gain below the smallest that would show may be real, and missed.",
    )
    measured = [upgrade for upgrade in upgrades if upgrade["uplift_pct"] is not None]
    page.intervals(
        "Change in energy" + (f": the {MOST_INTERVALS} clearest" if len(measured) > MOST_INTERVALS else ""),
        [(_named(u), u["uplift_pct"], u["ci_low_pct"], u["ci_high_pct"]) for u in measured[:MOST_INTERVALS]],
        "%",
        no_effect=0,
    )
    newest = sorted(upgrades, key=lambda change: change["change_date"], reverse=True)[:MOST_TIMELINES]
    page.timeline(
        "The latest changes", [(c["component_type"], c["turbine_id"], c["change_date"].date()) for c in newest]
    )
    rows = [_row(upgrade) | {"opens": sheets.get(upgrade["turbine_id"])} for upgrade in upgrades]
    if not sheets.keys() & {upgrade["turbine_id"] for upgrade in upgrades}:
        rows = list(map(_row, upgrades))
    page.table(rows, main="Verdict", query="from fct_upgrade_impact")


def _row(upgrade: Row) -> Row:
    is_measured, is_clear = upgrade["uplift_pct"] is not None, upgrade["verdict"] in ("improved", "worse")
    days = is_measured and Page.Period(upgrade["measured_from"], upgrade["measured_until"])
    evidence = f"{days}, against {upgrade['reference_turbines']}" if days else upgrade["remark"]
    return {
        "Change": f"{_named(upgrade)}: {upgrade['new_value']}, {Page.Period.ending(upgrade['change_date'].date())}",
        "Verdict": upgrade["verdict"],
        "Gain, %": upgrade["uplift_pct"] if is_measured else "",
        "90% interval": _interval(upgrade) if is_measured else "",
        "Smallest gain that would show, %": upgrade["detectable_gain_pct"] if is_measured else "",
        "MWh a year": upgrade["gain_mwh_per_year"] if is_clear else "",
        "Evidence": f"{evidence or 'None'}".rstrip(".")
        + f". Logged in {upgrade['source_file'].partition('/')[2]}, line {upgrade['source_line']}.",
    }


def _interval(upgrade: Row) -> str:
    return f"{upgrade['ci_low_pct']:z.1f} to {upgrade['ci_high_pct']:z.1f}"


def _named(upgrade: Row) -> str:
    return f"{upgrade['turbine_id']} {upgrade['component_type']}"
