"""The rows that a new feed leaves out: those that were never paid, and those whose money other rows have."""

import re
from typing import Literal, NamedTuple

from pipeline_assets.readers.values.choices import YES
from pipeline_assets.scaffold.draft import FeedDraft, is_on_first_lines_alone
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.reversals import UNDONE, Cancelled, cancelled
from pipeline_assets.scaffold.profile.statuses import (
    FAILED,
    NEVER_PAID,
    VOID,
    is_flag,
    marks_of_no_sale,
    status_columns,
)
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.wording import listed

_SUBJECT = "(?:(?:payment|order|transaction|wc)[ _-])?"
_IN_A_SERVICE_S_WORDS = r"requires_\w+|\w+_denied|\w+-draft|trash"
_BEFORE_A_CAPTURE = re.compile(r"(?i)authori[sz](?:ation|ed)|created")
_NOT_BOOKED_YET = ["Pending", "Vorgemerkt", "Umsatz vorgemerkt"]
"""In a bank's download such a row comes again, often under another date. In a shop's it is a sale all the same."""
_TO_THE_BANK = {
    "transfer": {"order"},
    "deposit": {"sale", "fee"},
    "general withdrawal": set(),
    "user initiated withdrawal": set(),
    "allgemeine abbuchung": set(),
}
"""With the kinds beside which each is a payout. In a bank's download or a cash book, it is a payment."""
_MOST_KINDS = 20


class _LeftOut(NamedTuple):
    column: Examined
    setting: Literal["keep", "drop"]
    values: list[str]
    is_seen: bool
    is_flag: bool = False
    """Its name says what a row is, as `Voided` does."""

    @property
    def rows(self) -> str:
        if self.is_flag and self.setting == "keep":
            return f"that have a {self.column.name}"
        if self.is_flag:
            return f"whose {self.column.name} is {'yes' if 'yes' in self.values else 'no'}"
        return f"whose {self.column.name} is {listed(self.values, most=20, last='or')}"


def drop_what_was_never_paid(feed: FeedDraft, interview: Interview) -> None:
    amounts = [column.examined for column in feed.columns if not column.not_summed and column.examined.is_number]
    if interview.flags.keep or not amounts:
        return
    columns = [column.examined for column in feed.columns]
    statuses = status_columns(columns)
    rules = [_by_status(status, amounts, feed) for status in statuses]
    if not feed.balance:
        rules += [_by_flag(column, amounts, feed) for column in columns]
        rules += [_by_cancellation(column) for column in columns if not statuses]
        rules += [_by_kind(c, amounts) or _by_remark(c) for c in columns if c not in statuses]
    day = feed.moment.examined if feed.moment else None
    for whole in filter(None, rules):
        found = [] if feed.balance else _cancelled_among(whole, amounts, day)
        counting = [mark for rows in found if rows.are_reversals for mark in rows.marks or whole.values]
        rule = whole._replace(values=[value for value in whole.values if value not in counting])
        question = f"Do rows {rule.rows} count in the totals?"
        if rule.values and rule.is_seen and interview.offer(question, ["no", "yes"]) == "yes":
            continue
        feed.cancelled += found
        if rule.values:
            feed.layout.setdefault(rule.setting, {}).setdefault(rule.column.name, []).extend(rule.values)
            if rule.column in statuses:
                carry_to_further_lines(rule.column, feed)
            interview.remark(f"Rows {rule.rows} are in no total. To count them, change {rule.setting} in the layout.")


def _cancelled_among(rule: _LeftOut, amounts: list[Examined], day: Examined | None) -> list[Cancelled]:
    column = rule.column
    undone = [value for value in rule.values if UNDONE.search(column.name if rule.is_flag else value)]
    if rule.is_flag and undone:
        return [cancelled(column, undone if rule.setting == "drop" else [], amounts, day)]
    reversing = [value for value in undone if cancelled(column, [value], amounts, day).are_reversals]
    others = [value for value in undone if value not in reversing]
    return [cancelled(column, marks, amounts, day) for marks in (reversing, others) if marks]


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


def _by_flag(flag: Examined, amounts: list[Examined], feed: FeedDraft) -> _LeftOut | None:
    marks = marks_of_no_sale(flag, has_money=any(is_about(amount.name, Topic.MONEY) for amount in amounts))
    if flag.name == "pending" and flag.kind == "flag" and feed.group.tables[0].sheet.form == "json":
        marks = YES  # A bank's service gives such a record again, under another id.
    return _LeftOut(flag, "drop", list(marks), is_seen=True, is_flag=True) if marks else None


def _by_cancellation(column: Examined) -> _LeftOut | None:
    """`Cancelled at` has a date, and `Decline reason` a text."""
    if not (is_flag(column.name) and column.text.has_nulls()):
        return None
    is_seen = column.kind != "empty"
    has_dates = column.is_dated if is_seen else is_about(column.name, Topic.MOMENT)
    is_telling = has_dates or "decline" in words_of(column.name)
    return _LeftOut(column, "keep", [""], is_seen, is_flag=True) if is_telling else None


def _by_kind(column: Examined, amounts: list[Examined]) -> _LeftOut | None:
    """Rows that repeat others' money: an authorisation before its capture, and a payout that takes it to the bank."""
    given = column.some_texts if column.kind == "text" and 1 < len(column.some_texts) <= _MOST_KINDS else []
    words = {value.lower() for value in given}
    kinds = sorted(filter(_BEFORE_A_CAPTURE.fullmatch, given)) if words & {"capture", "captured"} else []
    kinds += [value for value in given if _is_a_payout(value, words, column, amounts)]
    return _LeftOut(column, "drop", kinds, is_seen=True) if kinds else None


def _is_a_payout(value: str, kinds: set[str], column: Examined, amounts: list[Examined]) -> bool:
    word = value.lower()
    is_named = word in ("payout", "payouts")
    if not (is_named or (word in _TO_THE_BANK and _TO_THE_BANK[word] <= kinds)):
        return False
    own = [amount.values.filter(column.text == value) for amount in amounts]
    if any((values < 0).any() for values in own):
        return not (word == "deposit" and (own[0] > 0).any())
    # With no signs at all, each kind gets its own metrics.
    return is_named and "order" in kinds and any((amount.values < 0).any() for amount in amounts)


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


def carry_to_further_lines(column: Examined, feed: FeedDraft) -> None:
    """If it is empty only where an order goes on from the row above. Until one does, only the headers tell."""
    if column.text.has_nulls():
        is_of_an_order = is_on_first_lines_alone(column, feed)
    else:
        is_of_an_order = any("lineitem" in words_of(c.examined.name) for c in feed.columns)
    if is_of_an_order and feed.group.is_in_all(column):
        feed.layout["fill_down"] = list(dict.fromkeys([*feed.layout.get("fill_down", ()), column.name]))
