"""Two downloads of an account, settled by their balances: a line that both have counts once."""

from collections import defaultdict
from decimal import Decimal

from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.merge.dispositions import ending
from pipeline_assets.merge.files import File
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.tables import account_sql, day_of, dispositions_table, stretches_table
from pipeline_assets.staging.typed_store import TypedStore


class SharedLines:
    """Lines pair one for one by day, movement and balance.

    Those that are left may pair without the balance, since a pending line has none, and a bank may change the order
    within a day. Whether they do is told by the balances at the two files' ends.
    """

    def __init__(self, store: TypedStore, balance: str, file: File, other: File) -> None:
        self.warehouse, self.feed, self.file, self.other = store.warehouse, store.feed, file, other
        feed, ids = store.feed, [*file.sheet_ids, *other.sheet_ids]
        self.warehouse.execute(f"""
            create or replace temp table booked as
            select * exclude (source_line, disposition), source_line as line, disposition is null as is_live,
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

    @property
    def are_other_accounts(self) -> bool:
        return bool(self.ours and self.theirs) and self.ours.keys().isdisjoint(self.theirs)

    def turned(self) -> int:
        """How many lines the other file has with the opposite movement and balance."""
        turned = "if(is_new, -move, move) as move, if(is_new, -balance, balance) as balance"
        pairs = _paired(f"(select * replace ({turned}) from booked)", ["account", "day", "move", "balance"], True)
        return int(self.warehouse.value(f"select count(*) from ({pairs}) where balance <> 0"))

    def endings(self) -> str | None:
        """Those of the other file's lines. None unless the two files make one chain in each account that both have."""
        # A line that a fix drops has moved the balance all the same, unless it was there by mistake.
        return self._endings("true") or self._endings("not is_dropped")

    def _endings(self, is_booked_sql: str) -> str | None:
        moved: dict[str, dict[bool, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
        for account, is_exact, total in self.warehouse.tuples(
            f"select account, is_exact, sum(move) from shared where {is_booked_sql} group by all"
        ):
            moved[account][is_exact] = total
        ours, theirs, loosely = self.ours, self.theirs, []
        for account in moved:
            if account not in ours or account not in theirs:
                return None
            (opening, closing), (other_opening, other_closing) = ours[account], theirs[account]
            # What they share runs from the later opening to the earlier closing.
            joining = {end - start for start in (opening, other_opening) for end in (closing, other_closing)}
            if moved[account][True] not in joining:
                if sum(moved[account].values()) not in joining:
                    return None
                loosely.append(account)
        if not moved and ours.keys() & theirs.keys() and not _follow(ours, theirs):
            return None
        rule = "if(is_exact, 'same day, movement and balance', 'same day and movement, and the balances join')"
        return f"""
            select {ending("old", "'overlap'", rule, "new.sheet_id", "new.line", "false")} from shared
            join booked as old on (old.sheet_id, old.line) = (old_sheet, old_line)
            join booked as new on (new.sheet_id, new.line) = (new_sheet, new_line)
            where (is_exact or {is_among("shared.account", loosely)})
                and old.is_live and new.is_live and (new.is_good or not old.is_good)"""


def ends_of(store: TypedStore, file: File) -> dict[str, tuple[Decimal, Decimal]]:
    """The opening and the closing balance of each account."""
    ends = store.warehouse.tuples(f"""
        select account, first(opening order by first_day, last_day),
            last(closing + pending order by last_day, first_day)
        from {stretches_table(store.feed)}
        where {is_among("sheet_id", file.sheet_ids)} group by 1""")
    return {account: (opening, closing) for account, opening, closing in ends}


_UNPAIRED = """(
    from booked
    anti join (select old_sheet, old_line from shared union all select new_sheet, new_line from shared) as taken
        on (sheet_id, line) = (taken.old_sheet, taken.old_line)
)"""


def _paired(lines: str, by: list[str], is_exact: bool) -> str:
    agree = " and ".join(f"old.{name} is not distinct from new.{name}" for name in [*by, "nth"])
    return f"""
        with numbered as (
            select *, row_number() over (partition by is_new, {", ".join(by)} order by is_dropped, sheet_id, line)
                as nth
            from {lines}
        )
        select old.sheet_id as old_sheet, old.line as old_line, new.sheet_id as new_sheet, new.line as new_line,
            new.account, new.move, new.balance, old.is_dropped or new.is_dropped as is_dropped, {is_exact} as is_exact
        from (from numbered where not is_new) as old join (from numbered where is_new) as new on {agree}"""


def _follow(ours: dict[str, tuple[Decimal, Decimal]], theirs: dict[str, tuple[Decimal, Decimal]]) -> bool:
    """Whether, in each account that both have, one starts where the other ends."""
    return all(ours[a][0] == theirs[a][1] or theirs[a][0] == ours[a][1] for a in ours.keys() & theirs.keys())
