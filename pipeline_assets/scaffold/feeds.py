"""A feed's declaration. What the files show is taken from them, and what could change a total is asked."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any
from zoneinfo import available_timezones

import polars as pl

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.readers.forms import STATEMENT
from pipeline_assets.readers.values.cells import DITTO
from pipeline_assets.readers.values.times import UNIX_TIME
from pipeline_assets.scaffold.columns import ColumnDraft, draft_children, draft_columns, draft_joined_date, identifier
from pipeline_assets.scaffold.draft import FeedDraft, is_on_first_lines_alone
from pipeline_assets.scaffold.interview import Flags, Interview
from pipeline_assets.scaffold.months_across import AMOUNT, DAY
from pipeline_assets.scaffold.profile.columns import DATE_NAME
from pipeline_assets.scaffold.profile.roles import key_candidates
from pipeline_assets.scaffold.profile.traps import bad_values, reads_two_ways
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.scaffold.rows.settle import settle_rows
from pipeline_assets.scaffold.samples import Group
from pipeline_assets.scaffold.statement import draft_statement
from pipeline_assets.scaffold.sums import find_balance, settle_balance, settle_sums
from pipeline_assets.scaffold.totals_shown import ask_what_counts
from pipeline_assets.staging.validation import EARLIEST_DAY
from pipeline_assets.wording import listed

KINDS = {"exports": "by file", "periods": "by period", "snapshots": "all", "additions": "never"}
_KIND_QUESTION = (
    "What is each file? exports: records of its own. periods: a download of everything between two dates, which may "
    "overlap the last. snapshots: the whole list as of one day. additions: new and changed records only."
)
_MOST_CANDIDATES = 3


def draft_feed(name: str, group: Group, layout: dict[str, Any], interview: Interview) -> FeedDraft:
    if group.tables[0].sheet.form == STATEMENT:
        return _with_flags(draft_statement(name, group, layout), interview.flags)
    feed = FeedDraft(name, group, draft_columns(group.columns()), layout)
    for column in feed.columns:
        if not group.is_in_all(column.examined):
            column.options["may_be_absent"] = True
        if others := group.other_names.get(column.examined.name):
            column.options["headers"] = [column.examined.name, *sorted(others)]
            interview.remark(f"{listed(sorted(others))} is taken for another name of {column.examined.name}.")
        for message in bad_values(column.examined):
            interview.remark(message)
    if "unpivot" in layout:
        _as_months(feed)
    if joined := draft_joined_date(feed.columns):
        whole, parts = joined
        feed.columns.append(whole)
        feed.layout["columns"] = {whole.name: [part.examined.name for part in parts]}
        for part in parts:
            part.not_summed = "left out"
    found = find_balance(feed)
    for settle in (
        _formats,
        _day,
        _key,
        _kind,
        partial(settle_balance, found),
        settle_sums,
        settle_rows,
        ask_what_counts,
    ):
        settle(feed, interview)
    for column in (column for column in feed.columns if column.splits and not (feed.day or column.not_summed)):
        column.options["apart_by"] = [split.name for split in column.splits]  # It has no metrics to say so.
    for column in (column for column in feed.columns if column.kind == "Children"):
        draft_children(column, [part.name for part in feed.key])
    return feed


def _as_months(feed: FeedDraft) -> None:
    """A plan's months lie ahead, and a row's other numbers stand in the record of each."""
    for column in feed.columns:
        if column.name == DAY:
            column.options["ahead"] = True
        elif column.name != AMOUNT and not column.not_summed:
            column.not_summed = "left out"


def _with_flags(feed: FeedDraft, flags: Flags) -> FeedDraft:
    """A statement needs no question, and its owner may still have a say."""
    within = feed.within
    for flag, settle in ((flags.day, _day), (flags.key, _key), (flags.kind, _kind), (flags.keep, settle_rows)):
        if flag:
            settle(feed, Interview(flags))
    feed.within = within
    return feed


def check_flags(feeds: Sequence[FeedDraft], interview: Interview) -> None:
    flags = interview.flags
    kept = [rule.partition("=")[0] for rule in flags.keep]
    for name in [*flags.key, *flags.sums, *flags.fill_down, *kept, *filter(None, [flags.day])]:
        if name != "none" and not any(f.column(name) or len(f.named([name])) == name.count(",") + 1 for f in feeds):
            known = (column.name for feed in feeds for column in feed.columns)
            raise UsageError(f"The files have no column {name}. {suggest(identifier(name, 'x', set()), known)}")


def _formats(feed: FeedDraft, interview: Interview) -> None:
    flags, columns = interview.flags, [column.examined for column in feed.columns]
    given = {
        "date_order": flags.date_order,
        "decimal": flags.decimal,
        "negative": flags.negative or feed.layout.get("negative"),
    }
    for column in (column for column in columns if any(column.votes) or column.has_sides or column.is_dated):
        example = f'{column.name} has values such as "{next(iter(column.text.drop_nulls()), "")}".'
        if column.is_dated and reads_two_ways(column, columns) and "date_order" in given and not given["date_order"]:
            orders = ["day-first", "month-first", *["year-first"] * column.may_be_year_first]
            feed.layout["date_order"] = interview.ask(f"{example} Which comes first?", orders, "--date-order")
            del given["date_order"]
        is_open = column.is_number and feed.group.tables[0].sheet.form != "," and reads_two_ways(column, columns)
        if is_open and "decimal" in given and not given["decimal"]:
            mark = interview.ask(f"{example} Which is the decimal mark?", ["point", "comma"], "--decimal")
            feed.layout["decimal"] = mark and {"point": ".", "comma": ","}[mark]
            del given["decimal"]
        if column.has_sides and "negative" in given and not given["negative"]:
            feed.layout["negative"] = interview.ask(f"{example} Which is negative?", ["DR", "CR"], "--negative")
            del given["negative"]
    feed.layout = {setting: value for setting, value in (feed.layout | given).items() if value is not None}


def _day(feed: FeedDraft, interview: Interview) -> None:
    flags = interview.flags
    dated = [column for column in feed.columns if column.examined.is_dated]
    likely = [c for c in dated if not is_about(c.examined.name, Topic.BIRTH) and "ahead" not in c.options]
    likely = likely or [c for c in dated if not is_about(c.examined.name, Topic.BIRTH, Topic.AHEAD)]
    likely = likely or [c for c in dated if "scheduled" in words_of(c.examined.name)]  # As appointments are.
    likely.sort(key=lambda c: (not is_about(c.examined.name, Topic.BOOKING), c.examined.values.null_count()))
    likely.sort(key=lambda column: is_about(column.examined.name, Topic.EDIT) or _is_of_the_file(column))
    if chosen := feed.named([flags.day] if flags.day else [DAY] * ("unpivot" in feed.layout)):
        if chosen[0] not in dated:
            raise UsageError(f"--day takes a column of dates, and {flags.day} is not one.")
        likely = chosen
    elif likely and len(others := [c for c in dated if not is_about(c.examined.name, Topic.BIRTH)]) > 1:
        names = [column.name for column in dict.fromkeys([*likely, *others])]
        said = f"Totals go by {names[0]}. For {listed(names[1:], last='or')}, give --day."
        likely = feed.named([interview.offer("Which date do totals go by?", names, said)])
    filled = feed.named(flags.fill_down)
    for column in (c for c in dated if c not in filled and c.examined.text.str.contains(DITTO).any()):
        filled.append(column)
        interview.remark(f"{column.examined.name} has ditto marks, and is filled down from the rows above.")
    if not likely:
        said = f"{feed.name} has no dates, and so no metrics. Its sums are in fct_{feed.name}_totals."
        undated = (column.examined for column in feed.columns if column not in dated)
        for named in (column for column in undated if DATE_NAME.search(column.name) and column.some_texts):
            said += f' {named.name} has values such as "{min(named.some_texts)}", which are no whole dates.'
        interview.remark(said)
    if likely and flags.day != "none":
        feed.moment = moment = likely[0]
        gaps, is_of_orders = moment.examined.text.null_count(), is_on_first_lines_alone(moment.examined, feed)
        has_footer = not is_of_orders and _is_undated_at_its_ends_alone(feed, moment)
        if has_footer and moment not in filled:
            interview.remark(
                f"Rows above or below the dated ones have no {moment.examined.name}, and are rejected as no records. "
                "To count one, give it a date with `pipeline fix`."
            )
        elif gaps and moment not in filled and moment.examined.text[0] is not None:
            situation = f"{moment.examined.name} is empty in {gaps:,} of the rows."
            said = f"{situation} They count under no day. If they have the date above them, give --fill-down."
            answers = ["no", "yes"]
            if is_of_orders or _is_written_once(feed, moment):
                said = f"{situation} They take the date above them, by fill_down in the layout."
                answers.reverse()
            if interview.offer(f"{situation} Do they have the date above them?", answers, said) == "yes":
                filled.append(moment)
        readable = moment.examined.values.count() == (~moment.examined.text.str.contains(DITTO)).sum()
        _count_by(feed, moment, has_footer or (readable and (moment in filled or not gaps)))
        _zone(feed, moment, interview)
    if filled:
        feed.layout["fill_down"] = [column.examined.name for column in filled]


def _is_of_the_file(moment: ColumnDraft) -> bool:
    """As the start of its period is, in every row."""
    return is_about(moment.examined.name, Topic.BOUND) and moment.examined.values.drop_nulls().n_unique() == 1


def _is_undated_at_its_ends_alone(feed: FeedDraft, moment: ColumnDraft) -> bool:
    """Such rows are a summary, a target or a payment that isn't booked yet."""
    is_dated = moment.examined.values.is_not_null()
    if is_dated.all() or _is_of_a_step(moment) or 2 * is_dated.sum() < len(is_dated):
        return False
    rows, dated = pl.DataFrame({"file": feed.group.file_of_each_record(), "dated": is_dated}), pl.col("dated")
    is_between = (dated.cum_max() & dated.cum_max(reverse=True)).over("file")
    return bool(rows.select((is_between == dated).all()).item())


def _is_of_a_step(moment: ColumnDraft) -> bool:
    """Such a date is empty until the order is paid or shipped."""
    return is_about(moment.examined.name, Topic.MONEY, Topic.DELIVERY)


def _is_written_once(feed: FeedDraft, moment: ColumnDraft) -> bool:
    """As in a book kept by hand: the days go forward, and each is written once, or once for each voucher."""
    days, is_empty = moment.examined.values.drop_nulls(), moment.examined.text.is_null()
    followed = (is_empty & ~is_empty.shift(fill_value=True)).sum()
    vouchers = (c.examined.text for c in feed.columns if is_about(c.examined.name, Topic.CODE))
    is_once = days.is_unique().all() or (
        2 * followed > len(days) and any((voucher.is_null() == is_empty).all() for voucher in vouchers)
    )
    return moment.kind == "Day" and not _is_of_a_step(moment) and days.is_sorted() and is_once and followed > 1


def _count_by(feed: FeedDraft, moment: ColumnDraft, is_required: bool) -> None:
    column, taken = moment.examined, {column.name for column in feed.columns}
    feed.day = moment.name if moment.kind == "Day" else identifier(f"{moment.name}_day", "", taken)
    if is_required:
        moment.options = {"required": True} | moment.options
    days = column.values.cast(pl.Date)
    if days.is_between(EARLIEST_DAY, date.today() + timedelta(days=1)).all() and "ahead" not in moment.options:
        del moment.options["any_date_when"]  # A slip in the year is then caught.


def _zone(feed: FeedDraft, moment: ColumnDraft, interview: Interview) -> None:
    feed.timezone = interview.flags.timezone
    is_named_utc = bool(re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z+-])", moment.examined.name))
    if moment.kind != "Time" or not (
        is_named_utc or moment.examined.text.str.contains(rf"(?:Z|UTC|\+00:?00)$|{UNIX_TIME}").all()
    ):
        return
    if is_named_utc:
        feed.layout["timezone"] = "UTC"
    situation = f"{moment.examined.name} is in UTC."
    said = f"{situation} So are its days, unless you give --timezone, such as America/New_York."
    question = f"{situation} In which zone do your days begin, such as America/New_York? Leave it empty for UTC"
    while not feed.timezone and (zone := interview.offer(question, [], said)):
        feed.timezone = zone if zone in available_timezones() else None
        question = f"{zone} is not a time zone. Write it like America/New_York, or leave it empty for UTC"


def _key(feed: FeedDraft, interview: Interview) -> None:
    """A wrong key lets one record replace another, and no sample can show that a key is right."""
    feed.key = feed.named(interview.flags.key)
    if sum(name.count(",") + 1 for name in interview.flags.key if not feed.column(name)) > len(feed.key):
        feed.key = []  # It is meant for another of the feeds.
    if not feed.key and list(interview.flags.key) != ["none"]:
        drafts = {column.examined: column for column in feed.columns}
        found = [",".join(drafts[column].name for column in key) for key in key_candidates(list(drafts))]
        if found := ([name for name in found if "," not in name] or found)[:_MOST_CANDIDATES]:
            question = "Which of these, if any, is never used for another record, even in later files? It is the key."
            said = (
                f"{feed.name} has no key. If {listed(found, last='or')} is never used for another record, even in "
                "later files, make it the key with --key. A later record with the same key then replaces the earlier."
            )
            answer = interview.offer(question, ["none", *found], said)
            feed.key = [] if answer == "none" else feed.named([answer])
    if feed.key:
        _check_key(feed)
    for column in feed.key:
        column.options = {"required": True} | column.options
        column.options.pop("may_be_absent", None)
        column.not_summed = column.not_summed or "an id"
        if column.kind == "Exact" and column.examined.kind == "whole number":
            column.kind = "Text"
            column.options.pop("places")


def _check_key(feed: FeedDraft) -> None:
    names = [column.name for column in feed.key]
    cells = {column.name: column.examined.text for column in feed.columns}
    records = pl.DataFrame(cells | {"source_file": feed.group.file_of_each_record()})
    if empty := records.height - records.drop_nulls(names).height:
        raise UsageError(f"{listed(names)} can't be the key: it is empty in {empty:,} of the rows.")
    keys = records.unique(maintain_order=True).select("source_file", *names)
    if keys.is_duplicated().any():
        file, *values = keys.filter(keys.is_duplicated()).row(0)
        raise UsageError(
            f'{listed(names)} can\'t be the key: {file} has different rows for "{", ".join(values)}". '
            "Add a column to --key, or leave it out."
        )


def _kind(feed: FeedDraft, interview: Interview) -> None:
    kinds = [kind for kind in KINDS if kind != "periods" or feed.is_daily]
    said = ""
    if not feed.moment and any(is_about(column.examined.name, Topic.STOCK) for column in feed.columns):
        kinds.sort(key=lambda kind: kind != "snapshots")
        said = "It is taken for a count of stock, of which only the latest file counts. If not, give --kind exports."
    kind = interview.flags.kind or interview.offer(_KIND_QUESTION, kinds, said)
    if kind not in kinds:
        raise UsageError(f"--kind periods needs a date in every row, and {feed.name} has none.")
    feed.withdraws = KINDS[kind]
    if kind == "periods":
        # A download for one account must not remove another's records.
        own = (c for c in feed.columns if c.kind == "Text" and c.examined.text.n_unique() <= len(feed.group.tables))
        feed.within = [c.name for c in own if is_about(c.examined.name, Topic.ACCOUNT) and c.examined.text.count()][:1]
