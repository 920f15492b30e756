"""Which line fails now, since when, and what that is down to."""

from collections import defaultdict
from dataclasses import replace

from pipeline_assets.api import Page, Row, counted

from .report_costs import Z_95, Cost, costs_of
from .report_lines import LEAST_BATCHES, TARGET_PCT, Line, Stretch, lines_now

RECENT_DAYS, MOST_DAILY_POINTS, MOST_INTERVALS = 30, 60, 10
VERDICTS = {1: "above target", -1: "within target", 0: "can't be told from the target"}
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
    recent = Page.Period.ending(span.last, RECENT_DAYS).within(span)
    lines = lines_now(page.warehouse, span, recent)
    # What was wrong before a line last changed may have been put right, so no cause is sought there.
    present = Page.Period(max((line.since for line in lines if line.before), default=span.first), span.last)
    lately = recent.within(present)
    _lead(page, recent, span, lines)
    _lines(page, span, lately, lines)
    _costs(page, present, span, costs_of(page.warehouse, present))
    for title, dimensions in (
        ("Operators", {"operator_id": "Operator"}),
        ("Formulas and fabrics", {"dye_formula": "Formula", "fabric_type": "Fabric"}),
    ):
        page.section(title, f"{lately}, as counted: these rates make no allowance for the work that each was given.")
        _breakdown(page, lately, dimensions)


def _lead(page: Page, recent: Page.Period, span: Page.Period, lines: list[Line]) -> None:
    earlier = recent.before().within(span)
    now, before = (
        Stretch(days.first, days.last, row["batch_count"] or 0, row["failed_count"] or 0)
        for days in (recent, earlier)
        for row in page.metrics(*COUNTS, period=days)
    )
    is_judged, is_compared = now.batches >= LEAST_BATCHES, before.batches >= LEAST_BATCHES
    is_like_for_like = is_compared and earlier.days == recent.days
    redyes = REDYES.where("Batches dyed again", recent)
    every_batch = replace(BATCHES, source=f"(from int_batch_quality where {recent.sql('production_date')})")
    rate = Page.Figure(now.rate, "%", before=before.rate if is_compared else None, metric="redye_rate", opens=redyes)
    figures = {
        **({"Re-dye rate": rate} if is_judged else {}),
        "Dyed again": Page.Figure(
            now.failed, before=before.failed if is_like_for_like else None, metric="failed_count", opens=redyes
        ),
        "Batches": Page.Figure(
            now.batches,
            before=before.batches if is_like_for_like else None,
            metric="batch_count",
            opens=every_batch.where("Every batch", recent),
        ),
    }
    page.lead(" ".join(filter(None, [_line_now(lines), _plant_now(now)])), figures, recent, earlier)


def _line_now(lines: list[Line]) -> str:
    """The worst line, if it is clearly above the target. Otherwise one that has been put right."""
    if bad := [line for line in lines if line.now.side_of_target > 0]:
        worst, since = bad[0], Page.Period.ending(bad[0].since)
        if not worst.before:
            how_long = f"as it has since its records began on {since}"
        else:
            how_long = (
                f"{'up' if worst.now.rate > worst.before.rate else 'down'} from {worst.before.rate:.1f}% since {since}"
            )
        rank = " is the worst now, and" if len(lines) > 1 else " now"
        return f"{worst.name}{rank} fails {worst.now.rate:.1f}% of its batches, {how_long}. {worst.went_with_it}"
    mended = {line.before.last: line for line in lines if line.before and line.before.side_of_target > 0}
    if not (until := max(mended, default=None)):
        return ""
    return f"No line is clearly above the target now. {mended[until].name} was until {Page.Period.ending(until)}."


def _plant_now(now: Stretch) -> str:
    when, target = f"{'From' if now.period.days > 1 else 'On'} {now.period}", f"the {TARGET_PCT}% target"
    if now.batches < LEAST_BATCHES:
        failed = f"{now.failed} of {counted(now.batches, 'batch', 'batches')}"
        return f"{when}, {failed} had to be dyed again. That is too few to judge against {target}."
    verdict = {1: "above", -1: "within", 0: f"which {now.batches:,} batches can't tell from"}[now.side_of_target]
    return f"Over the whole plant, {now.rate:.1f}% of batches had to be dyed again, {verdict} {target}."


def _lines(page: Page, span: Page.Period, lately: Page.Period, lines: list[Line]) -> None:
    page.section(
        "The lines now",
        f"Each line since its rate last changed, within the last {RECENT_DAYS} days. "
        "On the same mix, each is weighted to the plant's own mix of fabrics and formulas.",
    )
    grain = "day" if span.days <= MOST_DAILY_POINTS else "week"
    trend = page.metrics(*COUNTS, by=["line_number", grain], period=span)
    points = [(f"Line {row['line_number']}", row[grain], _rate(row)) for row in trend]
    page.lines(f"Re-dye rate by {grain}, {span}", points, "%", TARGET_PCT)
    page.bars(f"Re-dye rate on the same mix, {lately}", _on_the_same_mix(page, lately), "%", TARGET_PCT)
    has_changed = any(line.before for line in lines)
    rows = [
        {
            "Line": line.name,
            "Re-dye rate, %": page.Noted(line.now.rate, VERDICTS[1] * (line.now.side_of_target > 0)),
            "Since": line.since,
            **({"Before that, %": line.before.rate if line.before else ""} if has_changed else {}),
            "Dyed again": line.now.failed,
            "Batches": line.now.batches,
            "Finding": line.went_with_it or f"{VERDICTS[line.now.side_of_target].capitalize()}.",
            "opens": REDYES.where(f"{line.name}: batches dyed again", line.now.period, {"line_number": line.number}),
        }
        for line in lines
    ]
    page.table(rows)


def _costs(page: Page, present: Page.Period, span: Page.Period, costs: list[Cost]) -> None:
    note = (
        f"{present}{', since a line last changed' * (present != span)}. "
        "Each is compared with one of the better of its kind, or with the median, "
        "with all else held equal. Points are what it adds to its own batches' re-dye rate. "
        "A batch can have several causes, so they don't add up."
    )
    clear = [cost for cost in costs if cost.is_clear]
    note += "" if clear else " None stands out from chance."
    page.section("What costs the most re-dyes", note if costs else "There are too few batches or failures to tell yet.")
    title = "Extra re-dyes, with 95% intervals" + (f": the top {MOST_INTERVALS}" if len(clear) > MOST_INTERVALS else "")
    points = [(c.name, round(c.extra()), c.extra(-Z_95), c.extra(Z_95)) for c in clear[:MOST_INTERVALS]]
    page.intervals(title, points, "batches", no_effect=0)
    page.table([_cost_row(cost, present) for cost in clear])
    page.table([_cost_row(cost, present) for cost in costs if not cost.is_clear], "Differences that may be chance")


def _cost_row(cost: Cost, period: Page.Period) -> Row:
    return {
        "Cause": cost.name,
        "Extra re-dyes": round(cost.extra()),
        "Points": round(100 * cost.extra() / cost.batches, 1),
        "Dyed again": cost.failed,
        "Batches": cost.batches,
        "Compared with": cost.compared_with,
        "opens": REDYES.where(f"{cost.name}: batches dyed again", period, cost.equal),
    }


def _breakdown(page: Page, period: Page.Period, dimensions: dict[str, str]) -> None:
    for dimension, label in dimensions.items():
        rows = [
            {
                label: (name := row[dimension].replace("_", " ")),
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
