"""Showing what a new feed adds up, so that its owner can see what shouldn't be."""

from collections.abc import Iterator, Sequence

import polars as pl

from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import FeedDraft, rows_that_count, values_of
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.rows.kinds import split_by
from pipeline_assets.scaffold.takings import takings_of
from pipeline_assets.storage.snapshots import empty_warehouse
from pipeline_assets.wording import listed

_FEW_VALUES = 4
_MOST_SHOWN = 20


def totals_shown(feed: FeedDraft, invoices_sql: str) -> Iterator[str]:
    """Each sum over the first files, and its parts by each column that has few values."""
    counts = rows_that_count(feed)
    if invoices := feed.invoices:
        once = _one_row_each(feed, invoices_sql, counts)
        for one in invoices.amounts:
            labels = {split.name: once[split.name] for split in one.splits}
            sums = _sums(once[one.name], labels) if labels else f"{once[one.name].sum():,.2f}"
            yield f"{feed.name}: {one.name}, once for each {invoices.name.examined.name}, adds up to {sums}."
    for column in [c for c in feed.columns if not c.not_summed and c.examined.is_number][:_MOST_SHOWN]:
        amounts = column.examined.values.filter(counts)
        splits = [s for s in column.splits if len(values_of(s)) > 1]
        yield f"{feed.name}: {column.name} " + ("has no one total." if splits else f"adds up to {amounts.sum():,.2f}.")
        for by in [splits] if splits else ([label] for label in _labels(feed) if _divides(label, column)):
            yield f"  by {listed(one.name for one in by)}: {_parts(column, by, counts)}"
        if feed.group.has_several_sheets and not splits:
            yield f"  by sheet: {_sums(amounts, {'sheet': feed.group.sheet_of_each_record().filter(counts)})}"
    if feed.day and (takings := takings_of(feed)):
        made = (takings.quantity.examined.values * takings.price.examined.values).filter(counts).sum()
        is_split = any(len(values_of(split)) > 1 for split in takings.splits)
        total = "has no one total" if is_split else f"adds up to {made:,.2f}"
        yield f"{feed.name}: {takings.name}, which is {takings.sql}, {total}."


def ask_what_counts(feed: FeedDraft, interview: Interview) -> None:
    """No list of words knows every bank's language, so the owner sees the parts of the main sum, and says."""
    amounts = [column for column in feed.columns if not column.not_summed and column.examined.is_number]
    settled = {*feed.layout.get("keep", ()), *(split.examined.name for split in feed.splits)}
    for label in _labels(feed) if interview.prompt and amounts and not feed.balance else ():
        values = label.examined.text.filter(counts := rows_that_count(feed)).drop_nulls().unique().sort()
        is_settled = label.examined.name in settled or label is feed.status or label in feed.key
        if is_settled or len(values) < 2:
            continue
        question = (
            f"{amounts[0].examined.name} by {label.examined.name} is {_parts(amounts[0], [label], counts)}. "
            "Do they all add up to one total? Say apart if they are sides, such as in and out."
        )
        answer = interview.offer(question, ["yes", "apart", *(f"without {value}" for value in values)])
        if answer == "apart":
            split_by(label, amounts)
        elif answer != "yes":
            feed.layout.setdefault("drop", {}).setdefault(label.examined.name, []).append(
                answer.removeprefix("without ")
            )


def _one_row_each(feed: FeedDraft, invoices_sql: str, counts: pl.Series) -> pl.DataFrame:
    """The table of invoices, as its own SQL makes it of the first files."""
    cells = {c.name: c.examined.text if c.kind == "Text" else c.examined.values for c in feed.columns}
    cells |= {feed.day: feed.moment.examined.values.cast(pl.Date)} if feed.moment else {}
    lines = pl.DataFrame(cells).filter(counts).with_row_index("source_line").with_columns(source_file=pl.lit(""))
    with empty_warehouse() as warehouse, warehouse.viewing(f"stg_{feed.name}", lines):
        return warehouse.frame(invoices_sql)


def _labels(feed: FeedDraft) -> list[ColumnDraft]:
    return [c for c in feed.columns if c.kind == "Text" and 1 < c.examined.text.n_unique() <= _FEW_VALUES]


def _divides(label: ColumnDraft, amount: ColumnDraft) -> bool:
    """Parts that are nil tell nothing, and an export of many columns has hundreds."""
    with_figures = label.examined.text.filter(amount.examined.values != 0)
    return with_figures.n_unique() > 1


def _parts(amount: ColumnDraft, by: Sequence[ColumnDraft], counts: pl.Series) -> str:
    return _sums(amount.examined.values.filter(counts), {one.name: one.examined.text.filter(counts) for one in by})


def _sums(amounts: pl.Series, labels: dict[str, pl.Series]) -> str:
    labels = {name: label.cast(pl.String).fill_null("(empty)") for name, label in labels.items()}
    sums = pl.DataFrame(labels | {"_sum": amounts}).group_by(*labels).sum().sort(*labels)
    return "; ".join(f"{' '.join(' '.join(of).split())} {total:,.2f}" for *of, total in sums.rows())
