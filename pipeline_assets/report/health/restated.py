"""The figures that moved after they were first published, and why, from the history."""

import re
from decimal import Decimal

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.report.numbers import amount, in_words, places_for, shown
from pipeline_assets.report.page import Page
from pipeline_assets.report.periods import Period
from pipeline_assets.report.totals import named_totals
from pipeline_assets.storage.history import latest_restatements
from pipeline_assets.wording import counted

TITLE = "What moved"
_MOST_LISTED, _MOST_PLACES = 200, 4


def write_restated(page: Page, context: BusinessContext) -> str:
    """Returns the latest change in a sentence.

    A page that was written by hand knows which metrics matter. The others may be mere steps towards them.
    """
    leading = [figure.metric for figure in page.figures if figure.metric]
    changes, count = latest_restatements(
        page.warehouse, leading, not (leading and context.module("report")), _MOST_LISTED
    )
    if not changes:
        if page.figures:
            page.section(TITLE, "No figure has changed since it was first shown.")
        return ""
    totals, rows = named_totals(page.warehouse, context), []
    for moment, change in changes:
        label, unit = (
            (total.label, total.unit) if (total := totals.get(change.figure)) else (in_words(change.figure), "")
        )
        values = [value for value in (change.before, change.after) if value is not None]
        places = min(places_for(values, f"{label}, {unit}".removesuffix(", ")), _MOST_PLACES)
        places = _MOST_PLACES if values and all(0 < abs(value) < 1 for value in values) else places
        rows.append(
            {
                "Figure": f"{label}, {shown(change.day)}",
                "After": _value(change.after, unit, places),
                "Before": _value(change.before, unit, places),
                "Changed on": shown(moment),
                "Why": _cause(change.cause, context.name),
            }
        )
    page.section(TITLE, "Figures that changed after they were first shown, the latest change first.")
    query = "from ledger.restatements" if count > len(rows) else ""
    page.table(rows, main="After", count=count, query=query)
    (moment, change), latest = changes[0], rows[0]
    others = f", with {counted(others, 'other figure')}" if (others := sum(m == moment for m, _ in changes[1:])) else ""
    label = latest["Figure"].rpartition(", ")[0]
    return (
        f"{label} for {Period.ending(change.day)} went from {latest['Before']} to {latest['After']} "
        f"on {shown(moment.date())}{others}."
    )


def _value(value: Decimal | None, unit: str, places: int) -> str:
    return "nothing" if value is None else amount(value, unit, places)


def _cause(cause: str, business: str) -> str:
    """`shop/sales/a.csv:2` is "sales/a.csv line 2"."""
    return re.sub(r"(?<=[A-Za-z]):(?=\d)", " line ", re.sub(rf"(?<!\S){re.escape(business)}/", "", cause))
