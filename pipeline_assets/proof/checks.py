"""The checks that tell of proof: each file by itself, and each account from one file to the next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby, product

from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.formatting import as_figure
from pipeline_assets.staging.tables import STEP_BACK, account_sql, dispositions_table, live_records, stretches_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.check_results import CheckResult, CheckSpec, Level
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.ledger import proof_counts
from pipeline_assets.storage.staged_sheets import IS_IN_FORCE, contradicted_files, sheets_of
from pipeline_assets.wording import shell_argument

TOTALS_PROVED = CheckSpec("totals_proved", "No file contradicts its own totals or balances.", Level.WARNING)
BALANCE_CONTINUES = CheckSpec("balance_continues", "Each statement starts where the others end.", Level.WARNING)


def fix_command(feed: Feed, source_file: str) -> str:
    """For a file that doesn't add up, where nothing points to one line."""
    column = next((column.name for column in feed.summed), "COLUMN")
    return f"pipeline fix {shell_argument(f'{source_file}:LINE')} {column}=VALUE"


def totals_proved(warehouse: Warehouse, feed: Feed) -> CheckResult:
    messages = [
        f"{label} doesn't add up, and is held."
        if status == "held"
        else f"{label} counts, but doesn't add up. {detail} If a line is wrong: {fix_command(feed, file)}"
        for label, file, status, detail in contradicted_files(warehouse, feed)
    ]
    result = TOTALS_PROVED.found(f"raw_{feed.suffix}", messages)
    result.examples = [{"message": "Files by their proof", **proof_counts(warehouse, feed)}]
    return result


def balance_continues(store: TypedStore) -> CheckResult:
    warehouse, feed = store.warehouse, store.feed
    stretches = warehouse.rows(f"""
        select stretches.* replace (
            coalesce(closing + pending - taken_back, closing) as closing, if(taken_back is null, pending, 0) as pending
        ), source_file
        from {stretches_table(feed)} as stretches
        join {sheets_of(feed)} using (sheet_id) left join ({_taken_back_sql(store)}) using (sheet_id, account)
        where {IS_IN_FORCE} and first_day is not null order by account, first_day, last_day""")
    accounts = [list(_touching(list(own))) for _, own in groupby(stretches, lambda stretch: stretch["account"])]
    moved: dict[tuple[int, str], Decimal] = defaultdict(Decimal)
    if any(len(group) > 1 for groups in accounts for group in groups):
        by_sheet = f"select _sheet, {account_sql(feed)}, sum({MOVEMENT}) from {live_records(feed)} group by 1, 2"
        moved |= {
            (sheet_id, account): feed.movement_sign * total for sheet_id, account, total in warehouse.tuples(by_sheet)
        }
    messages = [gap for groups in accounts for gap in _gaps(groups, moved)]
    return BALANCE_CONTINUES.found(f"stg_{feed.suffix}", messages)


def _taken_back_sql(store: TypedStore) -> str:
    """What was withdrawn from the end of each stretch, since the next download starts from before it."""
    feed = store.feed
    withdrawn = (
        f"select sheet_id as _sheet, source_line from {dispositions_table(feed)} where match_rule = '{STEP_BACK}'"
    )
    return f"""
        select _sheet as sheet_id, {account_sql(feed)} as account, {feed.movement_sign} * sum({MOVEMENT}) as taken_back
        from {store.records(store.warehouse.column(withdrawn))} semi join ({withdrawn}) using (_sheet, source_line)
        group by 1, 2"""


def _touching(stretches: Sequence[Row]) -> Iterator[list[Row]]:
    """Groups of those that share days, in order."""
    group: list[Row] = []
    for stretch in stretches:
        if group and stretch["first_day"] > max(one["last_day"] for one in group):
            yield group
            group = []
        group.append(stretch)
    yield group


def _gaps(groups: list[list[Row]], moved: dict[tuple[int, str], Decimal]) -> Iterator[str]:
    before: list[Row] = []
    for group in groups:
        firsts = [one for one in group if one["first_day"] == group[0]["first_day"]]
        lasts = [one for one in group if one["last_day"] == max(other["last_day"] for other in group)]
        between = [
            (first["opening"] - last["closing"] - pending, last, first)
            for last, first in product(before, firsts)
            for pending in (0, last["pending"])
        ]
        if between and all(missing for missing, _, _ in between):
            missing, last, first = between[0]
            yield _gap(missing, last, first, f"between {last['last_day']:%d %b %Y} and {first['first_day']:%d %b %Y}")
        counted = sum(moved[own] for own in {(one["sheet_id"], one["account"]) for one in group})
        within = [
            (last["closing"] + pending - first["opening"] - counted, first, last)
            for first, last in product(firsts, lasts)
            for pending in (last["pending"], 0)
        ]
        if len(group) > 1 and all(missing for missing, _, _ in within):
            missing, first, last = min(within, key=lambda one: (one[1] is one[2], abs(one[0])))
            other = next(one for one in (last, *group) if one is not first)
            yield _gap(missing, first, other, f"from {first['first_day']:%d %b %Y} to {last['last_day']:%d %b %Y}")
        before = lasts


def _gap(missing: Decimal, earlier: Row, later: Row, days: str) -> str:
    account = f" of {later['account']}" if later["account"] else ""
    return (
        f"The balance{account} doesn't go on from {earlier['source_file']} to {later['source_file']}: "
        f"movements of {as_figure(missing)} are missing {days}."
    )
