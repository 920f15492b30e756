"""How often batches are dyed again now, where, and what that is down to."""

import math
from collections import defaultdict
from dataclasses import replace

from pipeline_assets.api import Page, Row, counted

from .report_costs import Z_95, Cost, costs_of

TARGET_PCT = 5
RECENT_DAYS, MOST_DAILY_POINTS, MOST_INTERVALS, LEAST_BATCHES = 30, 60, 10, 30
COUNTS = ("batch_count", "failed_count")
REDYES = Page.Records(
    "(from int_batch_quality where not is_pass)",
    {
        "Batch": "batch_id",
        "Score": "color_match_score",
        "Fabric": "replace(fabric_type, '_', ' ')",
        "Formula": "dye_formula",
        "Operator": "operator_id",
        "Bath, °C": "temperature",
        "Humidity, %": "humidity",
    },
    day="production_date",
    note="Polyester passes below 2.0 Delta-E, and cotton blend above 95.",
)
BATCHES = replace(REDYES, columns={**REDYES.columns, "Passed": "is_pass"})


def write(page: Page) -> None:
    if not (span := page.span("int_batch_quality", "production_date")):
        return
    recent, costs = Page.Period.ending(span.last, RECENT_DAYS).within(span), costs_of(page.warehouse)
    _lead(page, recent, span, costs)

    page.section("The lines", "On the same mix, each line is weighted to the plant's own mix of fabrics and formulas.")
    grain = "day" if span.days <= MOST_DAILY_POINTS else "week"
    trend = page.metrics(*COUNTS, by=["line_number", grain], period=span)
    points = [(f"Line {row['line_number']}", row[grain], _rate(row)) for row in trend]
    page.lines(f"Re-dye rate by {grain}, {span}", points, "%", TARGET_PCT)
    page.bars(f"Re-dye rate on the same mix, {recent}", _on_the_same_mix(page, recent), "%", TARGET_PCT)
    _breakdown(page, recent, {"line_number": "Line"})
    _costs(page, costs)
    for title, dimensions in (
        ("Operators", {"operator_id": "Operator"}),
        ("Formulas and fabrics", {"dye_formula": "Formula", "fabric_type": "Fabric"}),
    ):
        page.section(title, f"{recent}, as counted: these rates make no allowance for the work that each was given.")
        _breakdown(page, recent, dimensions)


def _lead(page: Page, recent: Page.Period, span: Page.Period, costs: list[Cost]) -> None:
    [now] = page.metrics(*COUNTS, period=recent)
    batches, failed = now["batch_count"], now["failed_count"]
    when = f"From {recent}" if recent.days > 1 else f"On {recent}"
    if batches < LEAST_BATCHES:
        answer = f"{when}, {failed} of {counted(batches, 'batch', 'batches')} had to be dyed again. "
        answer += f"That is too few to judge against the {TARGET_PCT}% target."
    else:
        answer = f"{when}, {_rate(now):.1f}% of batches had to be dyed again, {_verdict(batches, failed)}."
    if clear := [cost.name[0].lower() + cost.name[1:] for cost in costs if cost.is_clear]:
        answer += f" Since {span.first:%B %Y}, the most extra re-dyes have come with {' and with '.join(clear[:2])}."
    redyes = REDYES.where("Batches dyed again", recent)
    every_batch = replace(BATCHES, source=f"(from int_batch_quality where {recent.sql('production_date')})")
    figures: dict[str, Page.Figure] = {
        "Batches": (f"{batches:,}", every_batch.where("Every batch", recent)),
        "Dyed again": (f"{failed:,}", redyes),
    }
    if batches >= LEAST_BATCHES:
        figures["Re-dye rate"] = (f"{_rate(now):.1f}%", redyes)
    [before] = page.metrics(*COUNTS, period=recent.before())
    if (before["batch_count"] or 0) >= LEAST_BATCHES:
        earlier = recent.before().within(span)
        figures[f"The rate before, {earlier}"] = (f"{_rate(before):.1f}%", REDYES.where("Batches dyed again", earlier))
    page.lead(answer, figures, recent)


def _verdict(batches: int, failed: int) -> str:
    """A score test at 95%: a rate that chance could have put on either side of the target gets no verdict."""
    target = TARGET_PCT / 100
    errors = (failed - batches * target) / math.sqrt(batches * target * (1 - target))
    if abs(errors) > Z_95:
        return f"{'above' if errors > 0 else 'within'} the {TARGET_PCT}% target"
    return f"which {batches:,} batches can't tell from the {TARGET_PCT}% target"


def _costs(page: Page, costs: list[Cost]) -> None:
    [(first, last)] = page.warehouse.tuples("select min(production_date), max(production_date) from int_batch_quality")
    note = (
        f"{Page.Period(first, last)}. Each is compared with one of the better of its kind, or with the median, "
        "with all else held equal. Points are what it adds to its own batches' re-dye rate. "
        "A batch can have several causes, so they don't add up."
    )
    clear = [cost for cost in costs if cost.is_clear]
    note += "" if clear else " None stands out from chance."
    page.section("What costs the most re-dyes", note if costs else "There are too few batches or failures to tell yet.")
    title = "Extra re-dyes, with 95% intervals" + (f": the top {MOST_INTERVALS}" if len(clear) > MOST_INTERVALS else "")
    points = [(c.name, round(c.extra()), c.extra(-Z_95), c.extra(Z_95)) for c in clear[:MOST_INTERVALS]]
    page.intervals(title, points, "batches", no_effect=0)
    page.table([_cost_row(cost) for cost in clear])
    page.table([_cost_row(cost) for cost in costs if not cost.is_clear], "Differences that may be chance")


def _cost_row(cost: Cost) -> Row:
    return {
        "Cause": cost.name,
        "Extra re-dyes": round(cost.extra()),
        "Points": round(100 * cost.extra() / cost.batches, 1),
        "Dyed again": cost.failed,
        "Batches": cost.batches,
        "Compared with": cost.compared_with,
        "opens": REDYES.where(f"{cost.name}: batches dyed again", equal=cost.equal),
    }


def _breakdown(page: Page, period: Page.Period, dimensions: dict[str, str]) -> None:
    for dimension, label in dimensions.items():
        rows = [
            {
                label: (name := f"Line {row[dimension]}" if label == "Line" else row[dimension].replace("_", " ")),
                "Re-dye rate, %": _rate(row),
                "Dyed again": row["failed_count"],
                "Batches": row["batch_count"],
                "opens": REDYES.where(f"{name}: batches dyed again", period, {dimension: row[dimension]}),
            }
            for row in sorted(page.metrics(*COUNTS, by=[dimension], period=period), key=lambda r: -r["failed_count"])
        ]
        page.table(rows, totals=["Dyed again", "Batches"])


def _on_the_same_mix(page: Page, period: Page.Period) -> list[tuple[str, str, float]]:
    """Over the fabrics and formulas that every line has dyed."""
    products = defaultdict(list)
    for row in page.metrics(*COUNTS, by=["line_number", "fabric_type", "dye_formula"], period=period):
        products[row["fabric_type"], row["dye_formula"]].append(row)
    lines = len({row["line_number"] for rows in products.values() for row in rows})
    shared = [rows for rows in products.values() if len(rows) == lines]
    total = sum(row["batch_count"] for rows in shared for row in rows)
    rates: dict[int, float] = defaultdict(float)
    for rows in shared:
        for row in rows:
            rates[row["line_number"]] += _rate(row) * sum(other["batch_count"] for other in rows) / total
    return [("re-dye rate", f"Line {line}", rate) for line, rate in sorted(rates.items())]


def _rate(row: Row) -> float:
    return float(100 * row["failed_count"] / row["batch_count"])
