"""Two downloads of an account, settled by their balances: a line that both have counts once."""

from collections.abc import Collection
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.merge.dispositions import ending
from pipeline_assets.merge.files import File
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.tables import account_sql, day_of, dispositions_table, stretches_table
from pipeline_assets.staging.typed_store import TypedStore


class Ends(NamedTuple):
    """Of one account in one file."""

    opening: Decimal
    closing: Decimal
    """With any lines after the last balance."""
    first_day: date | None
    last_day: date | None


class SharedLines:
    """Lines pair one for one by day, movement and balance.

    Those that are left may pair without the balance, since a pending line has none, and a bank may change the order
    within a day. Whether they do is told by the balances at the two files' ends.

    Making one fills the temporary tables `booked`, with both files' lines, and `shared`, with their pairs.
    """

    def __init__(self, store: TypedStore, balance: str, file: File, other: File) -> None:
        self.warehouse, self.feed, self.file, self.other = store.warehouse, store.feed, file, other
        feed, ids = store.feed, [*file.sheet_ids, *other.sheet_ids]
        self.warehouse.execute(f"""
            create or replace temp table booked as
            select * exclude (source_line, disposition), source_line as line,
                (list_position({ids}, sheet_id)::bigint << 32) + source_line as id, disposition is null as is_live,
                disposition is not distinct from 'dropped' as is_dropped,
                {is_among("sheet_id", file.sheet_ids)} as is_new
            from (
                select _sheet as sheet_id, source_line, {day_of(feed)} as day, not _rejected as is_good,
                    {account_sql(feed)} as account, {feed.movement_sign} * {MOVEMENT} as move,
                    {quoted(balance)} as balance
                from {store.records(ids)}
            )
            anti join (from {dispositions_table(feed)} where disposition = 'unbooked') using (sheet_id, source_line)
            left join (
                select sheet_id, source_line, disposition from {dispositions_table(feed)}
                where {is_among("sheet_id", ids)}
            ) using (sheet_id, source_line);

            create or replace temp table shared as {_paired("booked", ["account", "day", "move", "balance"], True)};
            insert into shared {_paired(_UNPAIRED, ["account", "day", "move"], False)}""")
        self.ours, self.theirs = ends_of(store, file), ends_of(store, other)
        # Where a file has no balances, a line is told by its day and movement alone.
        is_told = "is_exact and balance is not null" if self.ours and self.theirs else "true"
        self.count = int(self.warehouse.value(f"select count(*) from shared where {is_told}"))
        self.accounts = set(self.warehouse.column("select distinct account from shared"))
        # A line that a fix drops has moved the balance all the same, unless it was there by mistake.
        self.joined = self._joined("true")
        """The accounts whose shared lines make one chain of the two files, each with whether exact pairs do so."""
        if self.accounts - self.joined.keys():
            self.joined = self._joined("not is_dropped") | self.joined

    @property
    def are_other_accounts(self) -> bool:
        return bool(self.ours and self.theirs) and self.ours.keys().isdisjoint(self.theirs)

    @property
    def make_one_chain(self) -> bool:
        if self.accounts:
            return self.accounts <= self.joined.keys()
        ends = ((self.ours[account], self.theirs[account]) for account in self.ours.keys() & self.theirs.keys())
        return all(ours.opening == theirs.closing or theirs.opening == ours.closing for ours, theirs in ends)

    def turned(self) -> int:
        """How many lines the other file has with the opposite movement and balance."""
        turned = "if(is_new, -move, move) as move, if(is_new, -balance, balance) as balance"
        pairs = _paired(f"(select * replace ({turned}) from booked)", ["account", "day", "move", "balance"], True)
        return int(self.warehouse.value(f"select count(*) from ({pairs}) where balance <> 0"))

    def endings(self, loosely_in: Collection[str] = ()) -> str:
        """Those of the other file's lines. In the given accounts too, a pair needs no balance."""
        loosely = [*loosely_in, *(account for account, is_exact in self.joined.items() if not is_exact)]
        rule = "if(is_exact, 'same day, movement and balance', 'same day and movement, and the balances join')"
        return f"""
            select {ending("old", "'overlap'", rule, "new.sheet_id", "new.line", "false")} from shared
            join booked as old on old.id = old_id join booked as new on new.id = new_id
            where (is_exact or {is_among("shared.account", loosely)})
                and old.is_live and new.is_live and (new.is_good or not old.is_good)"""

    def _joined(self, is_booked_sql: str) -> dict[str, bool]:
        joined = {}
        for account, is_exact, moved, is_all_ours, is_all_theirs in self.warehouse.tuples(f"""
            with pairs as (
                select account, exactly, sum(if(is_exact or not exactly, move, 0)) as moved,
                    countif((is_exact or not exactly) and move <> 0) as lines
                from shared, (values (false), (true)) as readings(exactly) where {is_booked_sql} group by all
            )
            select account, exactly, moved, lines = ours, lines = theirs from pairs join (
                select account, countif(is_new and move <> 0) as ours, countif(not is_new and move <> 0) as theirs
                from booked where {is_booked_sql} group by 1
            ) using (account) order by exactly"""):
            if (ours := self.ours.get(account)) and (theirs := self.theirs.get(account)):
                # What they share runs from one's opening to the other's closing, or is the whole of one.
                spans = [(ours, theirs), (theirs, ours), *[(ours, ours)] * is_all_ours]
                spans += [(theirs, theirs)] * is_all_theirs
                if any(last.closing - first.opening == moved for first, last in spans):
                    joined[account] = is_exact
        return joined


def ends_of(store: TypedStore, file: File) -> dict[str, Ends]:
    ends = store.warehouse.tuples(f"""
        select account, first(opening order by first_day, last_day),
            last(closing + pending order by last_day, first_day), min(first_day), max(last_day)
        from {stretches_table(store.feed)}
        where {is_among("sheet_id", file.sheet_ids)} group by 1""")
    return {account: Ends(*figures) for account, *figures in ends}


_UNPAIRED = "(from booked anti join (select unnest([old_id, new_id]) as id from shared) using (id))"


def _paired(lines: str, by: list[str], is_exact: bool) -> str:
    agree = " and ".join(f"old.{name} is not distinct from new.{name}" for name in [*by, "nth"])
    return f"""
        with numbered as (
            select *, row_number() over (partition by is_new, {", ".join(by)} order by is_dropped, id) as nth
            from {lines}
        )
        select old.id as old_id, new.id as new_id, new.account, new.move, new.balance,
            old.is_dropped or new.is_dropped as is_dropped, {is_exact} as is_exact
        from (from numbered where not is_new) as old join (from numbered where is_new) as new on {agree}"""
