"""How often batches are dyed again, where, and why."""

from collections import defaultdict

from pipeline_assets.api import Page, Row

TARGET_PCT = 5
FACTORS = {
    "temperature": "Temperature",
    "humidity": "Humidity",
    "chemical_concentration": "Concentration",
    "operator_id": "Operator",
    "time_of_day": "Time:",
    "line_number": "Line",
    "fabric_type": "Fabric:",
    "dye_formula": "Formula",
}
MOST_DAILY_POINTS, MOST_INTERVALS = 120, 25


def write(page: Page) -> None:
    [plant] = page.metrics("redye_rate", "batch_count", "failed_count")
    if not plant["batch_count"]:
        return
    rate, lines = 100 * plant["redye_rate"], page.metrics("redye_rate", "batch_count", by=["line_number"])
    worst = max(lines, key=lambda line: line["redye_rate"])
    drivers = page.warehouse.rows("from fct_quality_drivers order by odds_ratio desc nulls last, factor, level")
    against = "above" if rate > TARGET_PCT else "within"
    causes = [_cause(driver) for driver in drivers if driver["verdict"] == "more failures"]
    page.lead(
        f"{rate:.1f}% of batches had to be dyed again, {against} the {TARGET_PCT}% target."
        + (f" Line {worst['line_number']} is highest, at {worst['redye_rate']:.1%}." if len(lines) > 1 else "")
        + (f" Batches fail more often with {' and with '.join(causes[:2])}." if causes else ""),
        {
            "Batches": f"{plant['batch_count']:,}",
            "Dyed again": f"{plant['failed_count']:,}",
            "Over the target": f"{max(0, plant['failed_count'] - plant['batch_count'] * TARGET_PCT // 100):,}",
        },
    )
    page.section("The lines", "On the same mix, each line is weighted to the plant's own mix of fabrics and formulas.")
    grain = "day" if len(page.metrics("batch_count", by=["day"])) <= MOST_DAILY_POINTS else "week"
    trend = page.metrics("redye_rate", by=["line_number", grain])
    points = [(f"Line {row['line_number']}", row[grain], 100 * row["redye_rate"]) for row in trend]
    page.lines(f"Re-dye rate by {grain}", points, "%", TARGET_PCT)
    page.bars("Re-dye rate on the same mix", _on_the_same_mix(page), "%", TARGET_PCT)
    _drivers(page, drivers)
    page.section("Fabrics and formulas")
    for dimension, title in (("fabric_type", "fabric"), ("dye_formula", "formula")):
        rows = sorted(page.metrics("redye_rate", by=[dimension]), key=lambda row: -row["redye_rate"])[:MOST_INTERVALS]
        bars = [("re-dye rate", row[dimension], 100 * row["redye_rate"]) for row in rows]
        page.bars(f"Re-dye rate by {title}", bars, "%", TARGET_PCT)
    pairs = page.metrics("batch_count", "redye_rate", by=["fabric_type", "dye_formula"])
    table = [
        {
            "Fabric": r["fabric_type"],
            "Formula": r["dye_formula"],
            "Batches": r["batch_count"],
            "Re-dye rate, %": 100 * r["redye_rate"],
        }
        for r in pairs
    ]
    page.table(table, "Each fabric with each formula")


def _on_the_same_mix(page: Page) -> list[tuple[str, str, float]]:
    """Over the fabrics and formulas that every line has dyed."""
    products = defaultdict(list)
    for row in page.metrics("redye_rate", "batch_count", by=["line_number", "fabric_type", "dye_formula"]):
        products[row["fabric_type"], row["dye_formula"]].append(row)
    lines = len({row["line_number"] for rows in products.values() for row in rows})
    shared = [rows for rows in products.values() if len(rows) == lines]
    total = sum(row["batch_count"] for rows in shared for row in rows)
    rates: dict[int, float] = defaultdict(float)
    for rows in shared:
        for row in rows:
            rates[row["line_number"]] += row["redye_rate"] * sum(other["batch_count"] for other in rows) / total
    return [("re-dye rate", f"Line {line}", 100 * rate) for line, rate in sorted(rates.items())]


def _drivers(page: Page, drivers: list[Row]) -> None:
    known = [driver for driver in drivers if driver["odds_ratio"] is not None]
    note = "Each effect is measured with the others held equal. At 1.5 the odds of failing are half as high again."
    page.section("What drives failures", note if known else "There are too few batches or failures to tell yet.")
    clear = [driver for driver in known if driver["verdict"] != "inconclusive"] or known
    points = [(_named(d), d["odds_ratio"], d["ci_low"], d["ci_high"]) for d in clear[:MOST_INTERVALS]]
    page.intervals("Odds of failing, with 95% intervals", points, "odds ratio", no_effect=1)
    rows = [
        {
            "Factor": _named(driver),
            "Odds ratio": "" if driver["odds_ratio"] is None else f"{driver['odds_ratio']:.2f}",
            "95% interval": ""
            if driver["odds_ratio"] is None
            else f"{driver['ci_low']:.2f} to {driver['ci_high']:.2f}",
            "Verdict": driver["verdict"],
        }
        for driver in drivers
    ]
    page.table(rows, "Every factor")


def _cause(driver: Row) -> str:
    factor = FACTORS[driver["factor"]].lower().rstrip(":")
    return f"{factor} {driver['level']}" if driver["compared_with"] else f"higher {factor}"


def _named(driver: Row) -> str:
    against = f" vs {driver['compared_with']}" if driver["compared_with"] else ""
    return f"{FACTORS[driver['factor']]} {driver['level']}{against}"
