"""The checks that a new feed starts with, which tell of values that its first files lacked."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import FeedDraft, summed_names, values_of
from pipeline_assets.scaffold.profile.statuses import status_columns
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.scaffold.takings import Takings, takings_of
from pipeline_assets.sql import literal

_AMOUNT = "^[^[:alnum:]]*[0-9][0-9 .,’]*$"


class CheckDraft(NamedTuple):
    name: str
    description: str
    sql: str
    is_blocking: bool = False


def known_values_checks(feed: FeedDraft) -> Iterator[CheckDraft]:
    """For amounts in a currency that no metric has, and for a new status, which may not belong in a total."""

    def query(column: ColumnDraft, selected: str) -> str:
        known = ", ".join(literal(value.lower()) for value in values_of(column))
        is_new = f"not in ({known})" if known else "not similar to '-*'"
        found = f"select distinct {selected} from stg_{feed.name} where lower({column.name}) {is_new}"
        amounts = [amount.name for amount in feed.columns if column in amount.splits]
        if amounts and len(values_of(column)) > 1 and not (column.refunds or column.examined.text.has_nulls()):
            found += f" or ({column.name} is null and {amounts[0]} <> 0)"
        return found

    for at, split in enumerate(split for split in feed.splits if feed.day and not split.refunds):
        name = f"{split.name}_has_metrics" if at else "has_metrics"
        advice = f" is a new {split.name}, and is in no metric: give it its own in metrics.yml, and add it to `{name}`."
        message = f"coalesce({split.name}, 'An empty cell') || {literal(advice)} as message"
        yield CheckDraft(name, f"Each {split.name} has metrics of its own in metrics.yml.", query(split, message))
    if feed.day and (takings := takings_of(feed)):
        yield _has_quantities(feed, takings)
    yield from _stay_without_amounts(feed)
    counted = [column.examined for column in feed.columns if column.examined.name not in feed.layout.get("keep", ())]
    statuses = status_columns(counted) if summed_names(feed.columns) else []
    for status in (column for column in feed.columns if column.examined in statuses):
        name = f"{status.name}_is_known"
        advice = f" is a new {status.name}, and counts in the totals. Leave it out with keep, or add it to `{name}`."
        message = f"{status.name} || {literal(advice)} as message"
        yield CheckDraft(name, f"Each {status.name} is one that the first files had.", query(status, message))


def _has_quantities(feed: FeedDraft, takings: Takings) -> CheckDraft:
    """Where the first files leave it empty, that is a habit, and only its owner knows whether for one or for none."""
    quantity, price = takings.quantity, takings.price
    advice = (
        f" rows have a {price.name} and no {quantity.name}, and add nothing to {takings.name}. If an empty one means "
        f'1, give {quantity.name} convert="coalesce({quantity.name}, 1)" in business.py, and if it means 0, the same '
        "with 0."
    )
    found = f"select count(*) || {literal(advice)} as message from stg_{feed.name}"
    found += f" where {price.name} <> 0 and {quantity.name} is null having count(*) > 0"
    is_seen = (quantity.examined.text.is_null() & (price.examined.values != 0)).any()
    return CheckDraft("has_quantities", f"Each {price.name} has a {quantity.name}.", found, is_blocking=is_seen)


def _stay_without_amounts(feed: FeedDraft) -> Iterator[CheckDraft]:
    """An empty column beside an amount may be its other side, under a name that we don't know."""
    pairs = (pair for beside in pairwise(feed.columns) for pair in (beside, beside[::-1]))
    empty = (c for c, other in pairs if c.kind == "Text" and c.examined.kind == "empty" and not other.not_summed)
    for name in dict.fromkeys(column.name for column in empty if not is_about(column.examined.name, Topic.CODE)):
        advice = f"{name} was empty at first, and now has amounts, which are in no metric. Declare it as Exact."
        found = f"select distinct {literal(advice)} as message from stg_{feed.name}"
        found += f" where regexp_matches({name}, {literal(_AMOUNT)})"
        yield CheckDraft(f"{name}_has_no_amounts", f"No amounts have come in {name}, which is text.", found)
