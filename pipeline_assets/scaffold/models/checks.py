"""The checks that a new feed starts with, which tell of values that its first files lacked."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import FeedDraft, summed_names, values_of
from pipeline_assets.scaffold.profile.statuses import status_columns
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.scaffold.takings import Takings, takings_of
from pipeline_assets.sql import literal

_REPEATS = ["payout", "authorization", "authorisation"]
_PLACE = "source_file || ':' || source_line"
_DIGITS = "nullif(ltrim(regexp_replace({}, '[^0-9]', '', 'g'), '0'), '')"
_MINUS = "[-−(]"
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
        if amounts and len(values_of(column)) > 1 and not column.examined.text.has_nulls():
            found += f" or ({column.name} is null and {amounts[0]} <> 0)"
        return found

    for at, split in enumerate(feed.splits if feed.day else ()):
        name = f"{split.name}_has_metrics" if at else "has_metrics"
        advice = f" is a new {split.name}, and is in no metric: give it its own in metrics.yml, and add it to `{name}`."
        message = f"coalesce({split.name}, 'An empty cell') || {literal(advice)} as message"
        yield CheckDraft(name, f"Each {split.name} has metrics of its own in metrics.yml.", query(split, message))
    if feed.unsigned:
        kind, amount, opposite = feed.unsigned[0].name, feed.unsigned[1].name, feed.unsigned[2]
        advice = (
            f" rows have {amount} above zero, and would be added to the others. Leave them out with drop in the "
            f"layout, or give them metrics of their own and delete the check {kind}_has_a_sign."
        )
        found = f"select distinct {kind} || {literal(advice)} as message from stg_{feed.name}"
        found += f" where {amount} > 0 and regexp_matches({kind}, {literal(opposite)})"
        yield CheckDraft(f"{kind}_has_a_sign", "What goes out is not added to what comes in.", found, is_blocking=True)
    if feed.day and (takings := takings_of(feed)):
        yield _has_quantities(feed, takings)
    yield from _stay_without_amounts(feed)
    yield from _repeat_no_money(feed)
    yield from _cancelled_as_before(feed)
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


def _repeat_no_money(feed: FeedDraft) -> Iterator[CheckDraft]:
    """A payment service's first file may have no payout yet, and no authorisation."""
    kinds = (c for c in feed.columns if c.kind == "Text" and words_of(c.examined.name) in (["type"], ["kind"]))
    for kind in kinds if summed_names(feed.columns) and not feed.balance else ():
        known = {value.lower() for value in kind.examined.some_texts}
        if known & {"charge", "sale", "capture"} and (others := [one for one in _REPEATS if one not in known]):
            name = f"{kind.name}_repeats_no_money"
            advice = (
                " rows have money that other rows have too. Leave them out with drop in the layout, or else delete "
                f"the check {name}."
            )
            found = f"select distinct {kind.name} || {literal(advice)} as message from stg_{feed.name}"
            found += f" where lower({kind.name}) in ({', '.join(map(literal, others))})"
            yield CheckDraft(name, "No payout or authorisation is added to the payments.", found, is_blocking=True)


def _cancelled_as_before(feed: FeedDraft) -> Iterator[CheckDraft]:
    """One word can mark a sale that never was, and the entry that takes a sale back. Only the second counts."""
    drafts = {column.examined: column for column in feed.columns}
    for rows in feed.cancelled:
        column = drafts[rows.column].name
        cell, marks = f"lower(trim({column}::text))", ", ".join(literal(mark.lower()) for mark in rows.marks)
        is_marked = f"{cell} in ({marks})" if marks else f"{cell} <> ''"
        yield (_all_reverse if rows.are_reversals else _none_reverse)(feed.name, column, is_marked, drafts[rows.amount])


def _all_reverse(feed: str, column: str, is_marked: str, amount: ColumnDraft) -> CheckDraft:
    name = f"{column}_marks_reversals"
    advice = (
        f" takes no other row back, unlike the others with its {column}. If it never happened, delete it from the "
        f"file. If all such rows count, delete the check {name}."
    )
    found = f"select {_PLACE} || {literal(advice)} as message from stg_{feed} own where {is_marked}"
    found += f" and {amount.name} <> 0 qualify row_number() over (partition by {amount.name} order by {_PLACE})"
    found += f" > (select count(*) from stg_{feed} where {amount.name} = -own.{amount.name})"
    return CheckDraft(name, "Each cancelled row that counts takes another back.", found, is_blocking=True)


def _none_reverse(feed: str, column: str, is_marked: str, amount: ColumnDraft) -> CheckDraft:
    """Rows that are left out are stored only as text, so amounts are compared by their digits."""
    name, written = f"{column}_marks_no_reversals", amount.examined.text
    advice = (
        f" is left out for its {column}, but may take back a row that counts. If such rows do, change the layout so "
        f"that they count too. If they never happened, delete the check {name}."
    )
    has_minus = f"regexp_matches({amount.name}, {literal(_MINUS)})"
    is_spending = 2 * written.str.contains(_MINUS).sum() > written.count()
    usual, opposite = (has_minus, f"not {has_minus}") if is_spending else (f"not {has_minus}", has_minus)
    is_equal = " = ".join(_DIGITS.format(cell) for cell in (amount.name, f"own.{amount.name}"))
    counted = f"from raw_{feed} semi join stg_{feed} using (source_file, source_line) where {usual} and {is_equal}"
    latest = f"select max(source_version) from raw_{feed} where source_file = own.source_file"
    found = f"select {_PLACE} || {literal(advice)} as message from raw_{feed} own where {is_marked} and {opposite}"
    found += f" and exists ({counted}) and source_version = ({latest})"
    return CheckDraft(name, "No cancelled row that is left out takes another back.", found, is_blocking=True)
