"""The checks that stop a new feed's run, at a row that would be a guess to count or to leave out."""

from collections.abc import Iterator

from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import AwaitedKind, FeedDraft, values_of
from pipeline_assets.scaffold.models.checks import CheckDraft
from pipeline_assets.scaffold.profile.statuses import (
    IS_YES,
    MAY_HAVE_FAILED,
    NOT_ACTUAL,
    VOID,
    is_flag,
    is_kind_of_record,
    is_status_of_payment,
    is_yes_or_no,
    may_be_of_payment,
)
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.sql import literal

_PLACE = "source_file || ':' || source_line"
_DIGITS = "nullif(ltrim(regexp_replace({}, '[^0-9]', '', 'g'), '0'), '')"
_MINUS = "[-−(]"
_A_SALE = "(?i)^(?:charge|sale|order|capture|.* payment)$"
_REPEATS = "(?i)^(?:payout|general withdrawal|authori[sz]ation)$"
_DROP = "Leave them out with drop in the layout, or else"
_NEVER_HAPPENED = f"may never have happened. {_DROP}"
_SPLIT = "Give each its own metric in metrics.yml, and"


def stopping_checks(feed: FeedDraft) -> Iterator[CheckDraft]:
    yield from (_has_a_sign(feed.name, kind) for kind in feed.awaited)
    summed = [column.examined.name for column in feed.columns if not column.not_summed]
    topics = {topic for topic in (Topic.MONEY, Topic.COUNT, Topic.WEIGHT) if any(is_about(s, topic) for s in summed)}
    settled = {*feed.layout.get("keep", ()), *(split.examined.name for split in feed.splits if not split.refunds)}
    columns = [column.examined for column in feed.columns]
    for column in feed.columns if summed and not feed.balance else ():  # A balance proves which rows count.
        if column.examined.name in settled:
            continue
        if doubts := dict(_doubts(column, topics)):
            yield _has_none_of(doubts, feed.name, column, is_settled_so_far=column.kind == "Text")
        elif Topic.MONEY in topics and may_be_of_payment(column.examined, columns):
            yield _has_none_of({MAY_HAVE_FAILED: _NEVER_HAPPENED}, feed.name, column, is_settled_so_far=False)
    yield from _cancelled_as_before(feed)


def _has_a_sign(feed: str, kind: AwaitedKind) -> CheckDraft:
    column, amount = kind.column, kind.amount.name
    name, cell = f"{column.name}_has_a_sign", f"{column.name}::text"
    advice = (
        f" have {amount} above zero, and would be added to the others. Leave them out with drop in the "
        f"layout, or give them metrics of their own and delete the check {name}."
    )
    found = f"select {_rows_with(column)} || {literal(advice)} as message from stg_{feed}"
    found += f" where {amount} > 0 and regexp_matches({cell}, {literal(kind.pattern)})"
    found += f" and not {column.refunds.condition_sql}" if column.refunds else ""
    found += f" group by {column.name}"
    return CheckDraft(name, "What goes out is not added to what comes in.", found, is_blocking=True)


def _doubts(column: ColumnDraft, summed: set[Topic]) -> Iterator[tuple[str, str]]:
    """What `new` would have left out or kept apart, had the first files shown it: patterns, each with its advice."""
    examined, has_money = column.examined, Topic.MONEY in summed
    is_named_as_a_mark = has_money and is_flag(examined.name) and not is_about(examined.name, Topic.MOMENT)
    if is_named_as_a_mark and set(examined.some_texts) <= {"0", "1"} and not is_yes_or_no(examined):
        yield IS_YES, _NEVER_HAPPENED
    elif column.kind != "Text":
        return
    elif is_status_of_payment(examined.name) and has_money:
        yield MAY_HAVE_FAILED, _NEVER_HAPPENED
    elif is_about(examined.name, Topic.REMARK):
        yield VOID, _NEVER_HAPPENED
    elif is_kind_of_record(examined.name):
        yield NOT_ACTUAL, f"would be added to actual figures. {_DROP}"
        if examined.text.str.contains(_A_SALE).any():
            yield _REPEATS, f"have money that other rows have too. {_DROP}"
    elif is_about(examined.name, Topic.UNIT) and summed - {Topic.MONEY} and len(values_of(column)) == 1:
        yield ".", f"would be added to quantities in another unit. {_SPLIT}"
    elif words_of(examined.name) == ["currency"] and has_money and examined.kind == "empty":
        yield ".", f"would be added to amounts with no currency. {_SPLIT}"


def _has_none_of(doubts: dict[str, str], feed: str, column: ColumnDraft, is_settled_so_far: bool) -> CheckDraft:
    name, cell, text = f"{column.name}_counts", f"{column.name}::text", column.examined.text
    advice = " ".join(f"when regexp_matches({cell}, {literal(one)}) then {literal(why)}" for one, why in doubts.items())
    message = f"{_rows_with(column)} || ' ' || case {advice} end"
    found = f"select {message} || {literal(f' delete the check {name}.')} as message from stg_{feed}"
    found += f" where regexp_matches({cell}, {literal(doubtful := '|'.join(doubts))})"
    if is_settled_so_far and (known := set(text.filter(text.str.contains(doubtful)).str.to_lowercase())):
        found += f" and lower({cell}) not in ({', '.join(map(literal, sorted(known)))})"
    found += f" group by {column.name}"
    return CheckDraft(name, f"No new {column.name} puts a total in doubt.", found, is_blocking=True)


def _rows_with(column: ColumnDraft) -> str:
    """SQL for the start of a message about the rows that have one value."""
    first = f"arg_min({_PLACE}, (source_file, source_line))"
    value = f"{column.name}{'::int' * column.examined.is_number}::text"
    return f"'From ' || {first} || {literal(f' on, rows whose {column.name} is ')} || {value}"


def _cancelled_as_before(feed: FeedDraft) -> Iterator[CheckDraft]:
    """One word can mark a sale that never was, and the entry that takes a sale back. Only the second counts."""
    drafts = {column.examined: column for column in feed.columns}
    for rows in feed.cancelled:
        column = drafts[rows.column].name
        cell, marks = f"lower(trim({column}::text))", ", ".join(literal(mark.lower()) for mark in rows.marks)
        is_marked = f"{cell} in ({marks})" if marks else f"{cell} <> ''"
        if rows.are_reversals:
            yield _all_reverse(feed.name, column, is_marked, drafts[rows.amount])
        else:
            yield _none_reverse(feed.name, column, is_marked, drafts[rows.amount], rows.may_be_reversed)


def _all_reverse(feed: str, column: str, is_marked: str, amount: ColumnDraft) -> CheckDraft:
    name = f"{column}_marks_reversals"
    advice = (
        f" takes no other row back, unlike the others with its {column}. If it never happened, drop it with "
        f"`pipeline fix`. If all such rows count, delete the check {name}."
    )
    found = f"select {_PLACE} || {literal(advice)} as message from stg_{feed} own where {is_marked}"
    found += f" and {amount.name} <> 0 qualify row_number() over (partition by {amount.name} order by {_PLACE})"
    found += f" > (select count(*) from stg_{feed} where {amount.name} = -own.{amount.name})"
    return CheckDraft(name, "Each cancelled row that counts takes another back.", found, is_blocking=True)


def _none_reverse(feed: str, column: str, is_marked: str, amount: ColumnDraft, either_way: bool) -> CheckDraft:
    """Rows that are left out are stored only as text, so amounts are compared by their digits."""
    name, written = f"{column}_marks_no_reversals", amount.examined.text
    advice = (
        f" is left out for its {column}, but it and a row that counts may undo each other. If so, change the layout "
        f"so that such rows count too. If they never happened, delete the check {name}."
    )
    has_minus = f"regexp_matches({amount.name}, {literal(_MINUS)})"
    is_spending = 2 * written.str.contains(_MINUS).sum() > written.count()
    has_rare_sign = "true" if either_way else f"not {has_minus}" if is_spending else has_minus
    is_opposite = f"{has_minus} <> regexp_matches(own.{amount.name}, {literal(_MINUS)})"
    is_equal = " = ".join(_DIGITS.format(cell) for cell in (amount.name, f"own.{amount.name}"))
    counted = f"from raw_{feed} semi join stg_{feed} using (source_file, source_line)"
    counted += f" where {is_opposite} and {is_equal}"
    latest = f"select max(source_version) from raw_{feed} where source_file = own.source_file"
    found = f"select {_PLACE} || {literal(advice)} as message from raw_{feed} own where {is_marked} and {has_rare_sign}"
    found += f" and exists ({counted}) and source_version = ({latest})"
    return CheckDraft(name, "No cancelled row that is left out takes another back.", found, is_blocking=True)
