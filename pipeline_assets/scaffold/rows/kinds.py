"""Kinds of rows that no sign tells apart, and that must not be added together."""

import re
from itertools import chain, product

import polars as pl

from pipeline_assets.readers.sheets import is_set_aside
from pipeline_assets.readers.totals.labels import AROUND_A_NAME
from pipeline_assets.scaffold.columns import ColumnDraft, Refunds
from pipeline_assets.scaffold.draft import AwaitedKind, FeedDraft, rows_that_count, values_of
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.roles import is_like_an_id
from pipeline_assets.scaffold.profile.splits import sides_of
from pipeline_assets.scaffold.profile.statuses import NOT_ACTUAL, is_kind_of_record, refund_marks
from pipeline_assets.scaffold.profile.vocabulary import INCOME, MONEY_IN, MONEY_OUT, Topic, is_about
from pipeline_assets.scaffold.takings import takings_of
from pipeline_assets.sql import literal
from pipeline_assets.wording import listed

_MOST_KINDS = 8
_MOST_STEPS, _ROWS_FOR_STEPS = 4, 5_000
_LEDGER_CODE = re.compile("[SP][ICA]|SR|PP|[BV][PR]|J[DC]|INV|CR?N")
_NUMBER_OF_A_SALE = re.compile(r"(?i)\bref|transakt")
_NEARLY_ALL = 0.9


def keep_kinds_apart(feed: FeedDraft, interview: Interview) -> None:
    """Where sales and refunds, or income and spending, all have amounts above zero, no sum over both means anything."""
    amounts = [column for column in feed.columns if not column.not_summed and column.examined.is_number]
    amounts += feed.invoices.amounts if feed.invoices else []
    if feed.balance or not amounts or any(sides_of(split.examined) for split in feed.splits):
        return
    for column in (c for c in feed.columns if c.kind == "Text" and is_kind_of_record(c.examined.name)):
        is_planned = column.examined.text.str.contains(NOT_ACTUAL)
        if is_planned.any() and not is_planned.all():
            split_by(column, amounts)
            return
    main = max(amounts, key=lambda c: (is_about(c.examined.name, Topic.MONEY), c.examined.values.abs().sum()))
    values = main.examined.values
    has_figures = pl.select(pl.any_horizontal(amount.examined.text.is_not_null() for amount in amounts)).to_series()
    if (values < 0).any() or (values > 0).sum() < _NEARLY_ALL * int(has_figures.sum()):  # It has signs, or is one side.
        return
    if _split_by_direction(feed, main, amounts):
        return
    is_money = is_about(main.examined.name, Topic.MONEY)
    if is_money or takings_of(feed):
        _set_refunds_apart(feed, main, amounts, interview)
    if is_money and not interview.flags.sums:
        _split_by_code(feed, amounts, interview)
        _split_by_step(feed, main, amounts, interview)
    if not interview.flags.sums and (kinds := _kinds_in_headings(feed, has_figures)):
        for amount in amounts:
            amount.not_summed = "of two kinds"
        interview.remark(
            f"{listed(kinds)} stand under one header, with no sign, so {main.name} is not added up. Put each on a "
            "sheet of its own, or name it in a column, and run `new` again. To add them together, give --sum."
        )


def _split_by_direction(feed: FeedDraft, main: ColumnDraft, amounts: list[ColumnDraft]) -> bool:
    """Whether a column has both kinds. If it has only one so far, the other is awaited."""
    awaited = []
    for column in (c for c in feed.columns if c.kind == "Text" and c.examined.text.n_unique() <= _MOST_KINDS):
        text = column.examined.text
        if is_about(column.examined.name, Topic.METHOD, Topic.STATUS) or not text.count():
            continue
        # Beside invoices, a payment settles one.
        money_out = MONEY_OUT + "|^payment$" * bool(text.str.contains("(?i)^invoice$").any())
        is_in, is_out = text.str.contains(MONEY_IN), text.str.contains(money_out)
        if not is_in.any() and is_out.all():
            awaited.append(AwaitedKind(column, INCOME, main))
        elif not is_out.any() and is_in.all():
            awaited.append(AwaitedKind(column, money_out, main))
        elif is_in.any() and is_out.any() and not any((c.examined.values.filter(is_out) < 0).any() for c in amounts):
            split_by(column, amounts)
            return True
    feed.awaited += awaited[:1]
    return False


def _set_refunds_apart(feed: FeedDraft, main: ColumnDraft, amounts: list[ColumnDraft], interview: Interview) -> None:
    """A row marked so is a refund, or a sale that has had one. Either way it is no takings."""
    drafts = {column.examined: column for column in feed.columns}
    kinds = [AwaitedKind(drafts[column], pattern, main) for column, pattern in refund_marks(list(drafts))]
    for kind in kinds:
        column, text = kind.column, kind.column.examined.text
        if marks := sorted(set(text.filter(text.str.contains(kind.pattern)))):
            column.refunds = Refunds(marks, f"coalesce({_has_one_of(marks, column)} and {main.name} > 0, false)")
            split_by(column, amounts)
            interview.remark(
                f"Rows whose {column.examined.name} is {listed(marks, last='or')} have no sign, so they are added up "
                "apart, in the metrics that end in _refunded."
            )
            feed.awaited += [kind] * (column.kind == "Text")  # A status has other words for it.
            return
    feed.awaited += kinds


def _has_one_of(marks: list[str], column: ColumnDraft) -> str:
    if column.kind != "Text":
        return f"{column.name}::boolean"
    return f"lower({column.name}) in ({', '.join(dict.fromkeys(literal(mark.lower()) for mark in marks))})"


def _split_by_code(feed: FeedDraft, amounts: list[ColumnDraft], interview: Interview) -> None:
    """A ledger's SI, SC and SR are an invoice, its credit note and its payment."""
    for column in (c for c in feed.columns if c.kind == "Text" and is_kind_of_record(c.examined.name)):
        codes = values_of(column)
        if sum(bool(_LEDGER_CODE.fullmatch(code)) for code in codes) > 1 and column not in feed.splits:
            split_by(column, amounts)
            interview.remark(
                f"{column.examined.name} has the codes {listed(codes)}, and the amounts have no sign, so each code "
                "has its own totals. If they all add up to one, give --sum."
            )


def _split_by_step(feed: FeedDraft, main: ColumnDraft, amounts: list[ColumnDraft], interview: Interview) -> None:
    """A sale and its payout, or a receipt and its lines, have one number, day and amount, in any language."""
    texts = [column for column in feed.columns if column.kind == "Text" and column not in feed.splits]
    named = (c for c in texts if is_about(c.examined.name, Topic.DOCUMENT) or _NUMBER_OF_A_SALE.search(c.examined.name))
    ids = [c for c in named if is_like_an_id(c.examined) and c.examined.text.n_unique() > 2][:_MOST_STEPS]
    if feed.invoices or not ids:
        return
    days = {"day": feed.moment.examined.values.cast(pl.Date)} if feed.moment else {}
    labels = [c for c in texts if 1 < c.examined.text.n_unique() <= _MOST_STEPS]
    counts = rows_that_count(feed)  # A payment that failed has the number and amount of its second try.
    for number, label in product(ids, labels):
        cells = {"number": number.examined.text, "step": label.examined.text, "amount": main.examined.values}
        rows = pl.DataFrame(cells | days).filter(counts).head(_ROWS_FOR_STEPS).drop_nulls()
        rows = rows.group_by("number", "step", *days).agg(pl.sum("amount").round(2))
        rows = rows.with_columns(has_twin=pl.col("step").n_unique().over("number", "amount", *days) > 1)
        steps = rows.group_by("step").agg(pl.mean("has_twin"), pl.n_unique("amount"))
        if ((steps["has_twin"] >= _NEARLY_ALL) & (steps["amount"] > 2)).any():
            split_by(label, amounts)
            interview.remark(
                f"Rows of different {label.examined.name} have the same {number.examined.name} and amount, so each "
                f"{label.examined.name} has its own totals. If they all add up to one, give --sum."
            )
            return


def split_by(column: ColumnDraft, amounts: list[ColumnDraft]) -> None:
    for amount in amounts:
        amount.splits = [*amount.splits, column]


def _kinds_in_headings(feed: FeedDraft, has_figures: pl.Series) -> list[str]:
    """Such as Income and Expenses, if a table has both as headings, or as the names of its totals."""
    cells = [text for c in feed.columns if c.kind == "Text" for text in c.examined.text.filter(~has_figures).unique()]
    above: list[str] = []
    for table in feed.group.tables:
        no_records = table.records.filter(is_set_aside(pl.col("problem"))).select(r"^c\d+$").rows()
        cells += chain(*no_records)
        above += chain(*(row for _, row in table.sheet.rows_above), table.sheet.header[:1])
    inside, outside = ([AROUND_A_NAME.sub("", cell).strip(" :") for cell in own if cell] for own in (cells, above))
    labels = [*inside, *outside]
    kinds = [next((label for label in labels if re.match(kind, label)), "") for kind in (MONEY_IN, MONEY_OUT)]
    return kinds if all(kinds) and set(kinds) & set(inside) else []
