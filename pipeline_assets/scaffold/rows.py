"""Which of a new feed's rows count."""

import re
from itertools import chain
from typing import Literal, NamedTuple

import polars as pl

from pipeline_assets.errors import UsageError
from pipeline_assets.readers.sheets import is_set_aside
from pipeline_assets.readers.totals.labels import AROUND_A_NAME
from pipeline_assets.readers.values.choices import NO, YES
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.reversals import UNDONE, Cancelled, cancelled
from pipeline_assets.scaffold.profile.splits import is_memo, memo_column, sides_of
from pipeline_assets.scaffold.profile.statuses import (
    FAILED,
    NEVER_PAID,
    NOT_ACTUAL,
    VOID,
    is_flag,
    is_kind_of_record,
    status_columns,
    unsettled_column,
)
from pipeline_assets.scaffold.profile.vocabulary import INCOME, MONEY_IN, MONEY_OUT, Topic, is_about, words_of
from pipeline_assets.wording import counted, listed

_SUBJECT = "(?:(?:payment|order|transaction)[ _-])?"
_IN_A_SERVICE_S_WORDS = r"requires_\w+|\w+_denied|\w+-draft|trash"
_BEFORE_A_CAPTURE = re.compile(r"(?i)authori[sz](?:ation|ed)|created")
_NOT_BOOKED_YET = ["Pending", "Vorgemerkt", "Umsatz vorgemerkt"]
"""In a bank's download such a row comes again, often under another date. In a shop's it is a sale all the same."""
_MOST_KINDS = 8
_NEARLY_ALL = 0.9


class _LeftOut(NamedTuple):
    column: Examined
    setting: Literal["keep", "drop"]
    values: list[str]
    is_seen: bool
    is_flag: bool = False
    """Its name says what a row is, as `Voided` does."""

    @property
    def rows(self) -> str:
        if self.is_flag:
            return f"that {'are' if self.setting == 'drop' else 'have a'} {self.column.name}"
        return f"whose {self.column.name} is {listed(self.values, most=20, last='or')}"


def settle_rows(feed: FeedDraft, interview: Interview) -> None:
    keep: dict[str, list[str]] = {}
    for name, has_value, value in (rule.partition("=") for rule in interview.flags.keep):
        if not has_value:
            raise UsageError("Write --keep like Status=Paid.")
        if column := feed.column(name):
            keep.setdefault(column.examined.name, []).append(value)
    for kept in (c.examined for c in feed.columns if c.examined.name in keep):
        is_settled = "" in keep[kept.name] or kept.name in feed.layout.get("fill_down", ())
        if (empty := kept.text.null_count()) and not is_settled:
            interview.remark(
                f"{kept.name} is empty in {counted(empty, 'row')}, which --keep leaves out. If such a row belongs "
                f'to the one above, as an order\'s further lines do, give --fill-down "{kept.name}".'
            )
    _drop_what_was_never_paid(feed, interview)
    for split in (split for split in feed.splits if is_about(split.examined.name, Topic.CURRENCY)):
        _carry_to_further_lines(split.examined, feed)
    _keep_kinds_apart(feed, interview)
    status, unsettled = unsettled_column([column.examined for column in feed.columns]) or (None, [])
    dropped = feed.layout.get("drop", {}).get(status and status.name, ())
    if status and not keep and (unsettled := [value for value in unsettled if value not in dropped]):
        others = sorted(set(status.text.fill_null("")) - {*unsettled, *dropped})
        situation = f"{status.name} has rows that are {listed(unsettled)}."
        said = (
            f"{situation} They are apart in the mart, but count in the metrics. "
            f'To leave them out, give --keep "{status.name}=VALUE" for each other value.'
        )
        if others and interview.offer(f"{situation} Do they count in the totals?", ["yes", "no"], said) == "no":
            keep[status.name] = others
        else:
            feed.status = feed.column(status.name)
    memo = memo_column([column.examined for column in feed.columns])
    if memo and memo.name not in keep and feed.group.is_in_all(memo):
        feed.layout.setdefault("drop", {})[memo.name] = sorted(set(memo.text.filter(is_memo(memo)))) or ["Memo", "Mémo"]
        interview.remark(f"Rows whose {memo.name} is Memo move no money, and are left out by drop in the layout.")
    if keep:
        feed.layout["keep"] = feed.layout.get("keep", {}) | keep


def _drop_what_was_never_paid(feed: FeedDraft, interview: Interview) -> None:
    amounts = [column.examined for column in feed.columns if not column.not_summed and column.examined.is_number]
    if interview.flags.keep or not amounts:
        return
    columns = [column.examined for column in feed.columns if feed.group.is_in_all(column.examined)]
    statuses = status_columns(columns)
    # A column of ones that is named so may as well count failures, and is summed.
    flags = [column for column in columns if column not in amounts and is_flag(column.name)]
    if feed.group.tables[0].sheet.form == "json":  # A bank's service gives such a record again, under another id.
        flags += [column for column in columns if column.name == "pending"]
    rules = [_by_status(status, amounts, feed) for status in statuses]
    if not feed.balance:
        rules += [_by_flag(flag, has_status=bool(statuses)) for flag in flags]
        rules += [_by_kind(c, amounts) or _by_remark(c) for c in columns if c not in statuses]
    for whole in filter(None, rules):
        found = [] if feed.balance else _cancelled_among(whole, amounts)
        counting = [mark for rows in found if rows.are_reversals for mark in rows.marks or whole.values]
        rule = whole._replace(values=[value for value in whole.values if value not in counting])
        question = f"Do rows {rule.rows} count in the totals?"
        if rule.values and rule.is_seen and interview.offer(question, ["no", "yes"]) == "yes":
            continue
        feed.cancelled += found
        if rule.values:
            feed.layout.setdefault(rule.setting, {}).setdefault(rule.column.name, []).extend(rule.values)
            if rule.column in statuses:
                _carry_to_further_lines(rule.column, feed)
            interview.remark(f"Rows {rule.rows} are in no total. To count them, change {rule.setting} in the layout.")


def _cancelled_among(rule: _LeftOut, amounts: list[Examined]) -> list[Cancelled]:
    column = rule.column
    undone = [value for value in rule.values if UNDONE.search(column.name if rule.is_flag else value)]
    if rule.is_flag and undone:
        return [cancelled(column, undone if rule.setting == "drop" else [], amounts)]
    reversing = [value for value in undone if cancelled(column, [value], amounts).are_reversals]
    others = [value for value in undone if value not in reversing]
    return [cancelled(column, marks, amounts) for marks in (reversing, others) if marks]


def _by_status(status: Examined, amounts: list[Examined], feed: FeedDraft) -> _LeftOut | None:
    """A running balance says which rows count, so there only a status that never has one is left out."""
    never_paid = [*NEVER_PAID, *(_NOT_BOOKED_YET if _are_of_an_account(amounts) and not feed.balance else ())]
    like_those = rf"(?i)^{_SUBJECT}(?:{FAILED}|(?:{'|'.join(never_paid)}|{_IN_A_SERVICE_S_WORDS})$)"
    seen = status.text.filter(status.text.str.contains(like_those)).unique().sort().to_list()
    words = {word.lower(): word for word in (*never_paid, *seen)}
    if feed.balance:
        booked = set(status.text.filter(feed.balance.column.examined.values.is_not_null()))
        if not (seen := [value for value in seen if value not in booked]) or not booked:
            return None
        words = {value.lower(): value for value in seen}
    return _LeftOut(status, "drop", list(words.values()), bool(seen))


def _by_flag(flag: Examined, has_status: bool) -> _LeftOut | None:
    """`Voided` has yes and no, `Cancelled at` a date and `Decline reason` a text. A status tells better than those."""
    given = {value.lower() for value in flag.text.drop_nulls()}
    has_dates = flag.is_dated if given else is_about(flag.name, Topic.MOMENT)
    if given and given <= {*YES, *NO}:
        return _LeftOut(flag, "drop", list(YES), is_seen=True, is_flag=True)
    if (has_dates or "decline" in words_of(flag.name)) and flag.text.has_nulls() and not has_status:
        return _LeftOut(flag, "keep", [""], is_seen=bool(given), is_flag=True)
    return None


def _by_kind(column: Examined, amounts: list[Examined]) -> _LeftOut | None:
    """Rows that repeat others' money: an authorisation before its capture, and a payout that takes it to the bank."""
    given = column.some_texts if column.kind == "text" and 1 < len(column.some_texts) <= _MOST_KINDS else []
    is_captured = any(value.lower() in ("capture", "captured") for value in given)
    kinds = sorted(filter(_BEFORE_A_CAPTURE.fullmatch, given)) if is_captured else []
    payouts = ["payout", *["transfer"] * ("Order" in given)]  # In a bank's download, a transfer is a payment.
    for payout in (value for value in given if value.lower() in payouts):
        kinds += [payout] * any((amount.values.filter(column.text == payout) < 0).any() for amount in amounts)
    return _LeftOut(column, "drop", kinds, is_seen=True) if kinds else None


def _by_remark(column: Examined) -> _LeftOut | None:
    """A book kept by hand has no status, and VOID among its remarks."""
    if column.kind != "text" or not is_about(column.name, Topic.REMARK):
        return None
    is_void = column.text.str.contains(VOID).fill_null(False)
    words = column.text.filter(is_void).unique().sort().to_list()
    return _LeftOut(column, "drop", words, is_seen=True) if words else None


def _are_of_an_account(amounts: list[Examined]) -> bool:
    """Most of them are spending, or they stand under Debit and Credit."""
    has_sides = {"debit", "credit"} <= {word for amount in amounts for word in words_of(amount.name)}
    return has_sides or any(2 * (amount.values < 0).sum() > len(amount.values) for amount in amounts[:1])


def _keep_kinds_apart(feed: FeedDraft, interview: Interview) -> None:
    """Where sales and refunds, or income and spending, all have amounts above zero, no sum over both means anything."""
    amounts = [column for column in feed.columns if not column.not_summed and column.examined.is_number]
    amounts += feed.invoices.amounts if feed.invoices else []
    if feed.balance or not amounts or any(sides_of(split.examined) for split in feed.splits):
        return
    for column in (c for c in feed.columns if c.kind == "Text" and is_kind_of_record(c.examined.name)):
        is_planned = column.examined.text.str.contains(NOT_ACTUAL)
        if is_planned.any() and not is_planned.all():
            _split_by(column, amounts)
            return
    main = max(amounts, key=lambda c: (is_about(c.examined.name, Topic.MONEY), c.examined.values.abs().sum()))
    values = main.examined.values
    has_figures = pl.select(pl.any_horizontal(amount.examined.text.is_not_null() for amount in amounts)).to_series()
    if (values < 0).any() or (values > 0).sum() < _NEARLY_ALL * int(has_figures.sum()):  # It has signs, or is one side.
        return
    for column in (c for c in feed.columns if c.kind == "Text" and c.examined.text.n_unique() <= _MOST_KINDS):
        text = column.examined.text
        if is_about(column.examined.name, Topic.METHOD, Topic.STATUS) or not text.count():
            continue
        # Beside invoices, a payment settles one.
        money_out = MONEY_OUT + "|^payment$" * bool(text.str.contains("(?i)^invoice$").any())
        is_in, is_out = text.str.contains(MONEY_IN), text.str.contains(money_out)
        if not is_in.any() and is_out.all():
            feed.unsigned = feed.unsigned or (column, main, INCOME)
        elif not is_out.any() and is_in.all():
            feed.unsigned = feed.unsigned or (column, main, money_out)
        elif is_in.any() and is_out.any() and not any((c.examined.values.filter(is_out) < 0).any() for c in amounts):
            feed.unsigned = None
            _split_by(column, amounts)
            return
    if not interview.flags.sums and (kinds := _kinds_in_headings(feed, has_figures)):
        for amount in amounts:
            amount.not_summed = "of two kinds"
        interview.remark(
            f"{listed(kinds)} stand under one header, with no sign, so {main.name} is not added up. Put each on a "
            "sheet of its own, or name it in a column, and run `new` again. To add them together, give --sum."
        )


def _split_by(column: ColumnDraft, amounts: list[ColumnDraft]) -> None:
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


def _carry_to_further_lines(column: Examined, feed: FeedDraft) -> None:
    """If it is empty only where an order goes on from the row above. Until one does, only the headers tell."""
    if (is_empty := column.text.is_null()).any():
        names = (c.examined.text for c in feed.columns if c.kind == "Text" and c.examined.text.n_unique() > 1)
        is_of_an_order = any(_goes_on(name).equals(is_empty, check_names=False) for name in names)
    else:
        is_of_an_order = any("lineitem" in words_of(c.examined.name) for c in feed.columns)
    if is_of_an_order and feed.group.is_in_all(column):
        feed.layout["fill_down"] = list(dict.fromkeys([*feed.layout.get("fill_down", ()), column.name]))


def _goes_on(cells: pl.Series) -> pl.Series:
    return (cells == cells.shift()).fill_null(False)
