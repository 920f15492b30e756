"""Two statements from a bank: an entry that both have counts once, in whichever formats they come.

Entries pair one for one by day and amount. Formats word an entry differently, and banks number each download anew,
so neither its words nor its id can tell. The files' balances, or else their other entries, bear the pairs out.
"""

from datetime import date
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.dispositions import ending
from pipeline_assets.merge.doubts import OverlapDoubt
from pipeline_assets.merge.files import File
from pipeline_assets.merge.overlaps.by_balance import ends_of
from pipeline_assets.merge.overlaps.pair import Resolution, Side, opposite
from pipeline_assets.merge.shares import is_most
from pipeline_assets.readers.forms import STATEMENT
from pipeline_assets.sql import any_of, literal, quoted
from pipeline_assets.staging.tables import account_sql
from pipeline_assets.storage.ledger import Proof
from pipeline_assets.wording import counted

_WORDING = ("counterparty", "description")


class _Relation(Enum):
    APART = auto()
    OVERLAPPING = auto()
    IN_DOUBT = auto()


class _Accounts(NamedTuple):
    """An account of the old file beside one of the new. The counts are of the days that both span."""

    old: str
    new: str
    first: date
    last: date
    is_new_later: bool
    old_entries: int
    new_entries: int
    shared: int
    moved: Decimal
    reworded: int
    with_other_balances: int
    lacking_later: int
    """How many entries the file that ends later lacks, after the first day. It may well start within that day."""
    sides_lacking_first: int

    @property
    def pairs_sql(self) -> str:
        return f"(old_account, new_account) = ({literal(self.old)}, {literal(self.new)})"


def are_downloads(feed: Feed, *files: File) -> bool:
    """Whether these rules apply: one file is a statement, and the feed declares no rule of its own."""
    is_plain = feed.balance and feed.day and feed.totals and not (feed.key or feed.restated_by)
    is_statement = any(file.version.sheets[0].form == STATEMENT for file in files)
    return bool(is_plain) and feed.withdraws == "by file" and is_statement


class SharedEntries:
    def __init__(self, comparison: Comparison, file: File, other: File) -> None:
        self.comparison, self.file, self.other = comparison, file, other
        self.ends = {"new": ends_of(comparison.store, file), "old": ends_of(comparison.store, other)}
        self.relations = {accounts: self._relation(accounts) for accounts in self._compare()}

    def doubt(self, other_name: str) -> tuple[OverlapDoubt, str] | None:
        for one in (one for one, relation in self.relations.items() if relation is _Relation.IN_DOUBT):
            if one.old != one.new:
                return OverlapDoubt.OTHER_ACCOUNT, (
                    f"has {counted(one.shared, 'entry', 'entries')} of account {one.new} with the same days and "
                    f"amounts as account {one.old} in {other_name}. One account may have two numbers"
                )
            return OverlapDoubt.CHANGES_RECORDS, (
                f"has {counted(one.new_entries, 'entry', 'entries')} from {one.first:%d %b %Y} to {one.last:%d %b %Y}, "
                f"and {other_name} has {one.old_entries:,}. They have {one.shared:,} in common, "
                "and their balances don't tell what the rest are"
            )
        return None

    def endings(self, resolution: Resolution) -> str:
        """The resolution is for the accounts that are in doubt. In those that overlap, the new file's entries count."""
        winner, reach = resolution.winner or "new", resolution.reach
        plain, doubtful = (
            [one for one, relation in self.relations.items() if relation is wanted]
            for wanted in (_Relation.OVERLAPPING, _Relation.IN_DOUBT)
        )
        endings = [_ending_pairs(plain, "new"), _ending_pairs([] if reach == "nothing" else doubtful, winner)]
        loser, winning = opposite(winner), self.file if winner == "new" else self.other
        for one in doubtful if reach in ("days", "all") else ():
            endings.append(f"""
                select {ending("own", "'overlap'", "'its days were replaced'", winning.sheet_ids[0])}
                from entries as own
                where is_new = {loser == "new"} and account = {literal(getattr(one, loser))} and is_live
                    and day between {literal(one.first)} and {literal(one.last)}
                    and id not in (select {loser}_id from shared_entries where {one.pairs_sql})""")
        return " union all ".join(f"({query})" for query in endings)

    def _compare(self) -> list[_Accounts]:
        comparison, feed, warehouse = self.comparison, self.comparison.feed, self.comparison.warehouse
        comparison.load("new_records", [self.file])
        comparison.load("old_records", [self.other])
        wording = comparison.likeness.signature([], (c.name for c in feed.read if c.name in _WORDING))
        warehouse.execute(f"""
            create or replace temp table entries as
            select id, sheet_id, line, day, is_good, is_live, is_new, account, wording, balance, amount,
                row_number() over (partition by is_new, account, day, amount order by id) as nth
            from (select *, true as is_new from new_records union all select *, false from old_records)
            join (
                select _sheet as sheet_id, source_line as line, {account_sql(feed)} as account, {wording} as wording,
                    {quoted(feed.balance.column) if feed.balance else "null"} as balance,
                    {feed.movement_sign} * {MOVEMENT} as amount
                from {comparison.store.records([*self.file.sheet_ids, *self.other.sheet_ids])} as records
            ) using (sheet_id, line)
            where day is not null and (total_0 is not null or amount <> 0);

            -- An account is compared with itself. One that only one file has may be in the other under another number.
            create or replace temp table account_pairs as
            with spans as (
                select is_new, account, min(day) as first, max(day) as last,
                    count(*) over (partition by account) as files
                from entries group by is_new, account
            )
            select old.account as old_account, new.account as new_account, new.last >= old.last as is_new_later,
                greatest(old.first, new.first) as first, least(old.last, new.last) as last
            from (from spans where not is_new) as old
            join (from spans where is_new) as new on old.account = new.account or (old.files = 1 and new.files = 1)
            where old.first <= new.last and new.first <= old.last;

            create or replace temp table shared_entries as
            select old_account, new_account, old.id as old_id, new.id as new_id, old.day, old.amount,
                old.wording <> new.wording as is_reworded, old.balance <> new.balance as has_other_balance
            from (from entries where not is_new) as old
            join (from entries where is_new) as new using (day, amount, nth)
            join account_pairs on old_account = old.account and new_account = new.account""")
        rows = warehouse.tuples("""
            with counts as (
                select old_account, new_account, first, last, is_new_later, day,
                    countif(not is_new) as olds, countif(is_new) as news
                from account_pairs
                join entries on account = if(is_new, new_account, old_account) and day between first and last
                group by all
            ), shares as (
                select old_account, new_account, day, count(*) as shared, sum(amount) as moved,
                    countif(is_reworded) as reworded, countif(has_other_balance) as others
                from shared_entries group by all
            )
            select old_account, new_account, first, last, is_new_later, sum(olds), sum(news),
                coalesce(sum(shared), 0), coalesce(sum(moved), 0), coalesce(sum(reworded), 0),
                coalesce(sum(others), 0),
                sum(if(day > first, if(is_new_later, olds, news) - coalesce(shared, 0), 0)),
                sum(if(day = first, (olds > coalesce(shared, 0))::int + (news > coalesce(shared, 0))::int, 0))
            from counts left join shares using (old_account, new_account, day)
            group by all order by all""")
        return list(map(_Accounts._make, rows))

    def _relation(self, one: _Accounts) -> _Relation:
        if one.old != one.new:
            is_chance = one.shared == one.with_other_balances == 1  # Such as the same fee on each.
            is_alike = one.shared and is_most(one.shared, min(one.old_entries, one.new_entries))
            return _Relation.IN_DOUBT if is_alike and not is_chance else _Relation.APART
        old, new = self.ends["old"].get(one.old), self.ends["new"].get(one.new)
        are_proved = all(file.version.proof == Proof.PROVED for file in (self.file, self.other))
        # What two statements share runs from the later opening to the earlier closing.
        joining = {last.closing - first.opening for first in (old, new) for last in (old, new)} if old and new else ()
        do_join = bool(one.shared) and one.moved in joining
        if old and new and (old.closing == new.opening or new.closing == old.opening):
            # One that holds only its twin's amounts seems to lie within the other, until their balances are compared.
            if not do_join or (one.moved and one.with_other_balances == one.shared):
                return _Relation.APART
            if one.first == one.last and one.reworded == one.shared:  # As in an account that is swept to zero.
                return _Relation.IN_DOUBT
        if old and new and are_proved:
            has_the_same_end = old.opening == new.opening or old.closing == new.closing
            # After a fix, what they share no longer makes that, but each entry still has its twin and its balance.
            if do_join or (0 < one.shared == one.old_entries == one.new_entries and not one.with_other_balances):
                return _Relation.OVERLAPPING
            return _Relation.IN_DOUBT if one.shared or has_the_same_end else _Relation.APART
        # On a day where one download ends and the next begins, equal amounts may well be two payments.
        may_be_two = one.sides_lacking_first == 2 or (one.first == one.last and one.reworded)
        may_be_two_accounts = not self.comparison.feed.within and 0 < one.shared == one.with_other_balances
        is_unclear = one.lacking_later or may_be_two_accounts or (one.shared and may_be_two and not do_join)
        return _Relation.IN_DOUBT if is_unclear else _Relation.OVERLAPPING


def _ending_pairs(accounts: list[_Accounts], winner: Side) -> str:
    loser, rule = opposite(winner), "'same day and amount'"
    return f"""
        select {ending(loser, "'overlap'", rule, f"{winner}.sheet_id", f"{winner}.line", "false")} from shared_entries
        join (from entries where not is_new) as old on old.id = old_id
        join (from entries where is_new) as new on new.id = new_id
        where ({any_of(one.pairs_sql for one in accounts)})
            and old.is_live and new.is_live and ({winner}.is_good or not {loser}.is_good)
        qualify row_number() over (partition by {loser}.id order by {winner}.id) = 1"""
