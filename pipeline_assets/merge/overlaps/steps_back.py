"""A download that starts from a balance which the one before it had already left behind.

The earlier one's last lines were then pending, or the bank has dated them anew. The two share no line by which
to tell. But lines that are missing between them could also have led back to that balance, so the owner is asked.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from pipeline_assets.decisions.answers import Answer
from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.formatting import as_figure
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.dispositions import ending
from pipeline_assets.merge.doubts import OverlapDoubt
from pipeline_assets.merge.files import File
from pipeline_assets.merge.questions import Decisions, held, name_of
from pipeline_assets.sql import is_among, literal
from pipeline_assets.staging.tables import STEP_BACK, account_sql, stretches_table
from pipeline_assets.wording import counted

_LONGEST_PENDING = timedelta(days=30)


class Seam(NamedTuple):
    """Where one file's lines of an account end, and the next file starts from another balance."""

    earlier: File
    later: File
    earlier_sheet: int
    account: str
    opening: Decimal
    excess: Decimal
    """How far the earlier file has moved on from that opening."""


class _Line(NamedTuple):
    day: date
    id: int
    move: Decimal
    is_live: bool


def seams_of(comparison: Comparison, files: Sequence[File]) -> dict[File, list[Seam]]:
    """By each of their two files. Files that are yet to be merged may close one, so their order doesn't matter."""
    feed, seams = comparison.feed, defaultdict[File, list[Seam]](list)
    if feed.key or not feed.balance or feed.withdraws == "all":
        return seams
    of_sheet = {sheet_id: file for file in files for sheet_id in file.sheet_ids}
    # Many accounts return to zero, so that balance tells nothing.
    for earlier, later, *figures in comparison.warehouse.tuples(f"""
        with stretches as (
            select *, max(last_day) over (
                partition by account order by first_day range between unbounded preceding and interval 1 day preceding
            ) as reached
            from {stretches_table(feed)} where first_day is not null and {is_among("sheet_id", of_sheet)}
        )
        select earlier.sheet_id, later.sheet_id, account, later.opening,
            earlier.closing + earlier.pending - later.opening
        from stretches as earlier
        join (select *, unnest(list_distinct([reached, first_day])) as met_on from stretches) as later using (account)
        where earlier.last_day = later.met_on and (later.reached > later.first_day) is not true
            and later.opening not in (0, earlier.closing, earlier.closing + earlier.pending)
        order by all"""):
        seam = Seam(of_sheet[earlier], of_sheet[later], earlier, *figures)
        for file in (seam.earlier, seam.later) if seam.earlier is not seam.later else ():
            seams[file].append(seam)
    return seams


class StepBack:
    def __init__(
        self, comparison: Comparison, seam: Seam, decisions: Decisions, merged: Mapping[str, Sequence[File]]
    ) -> None:
        """`merged` has the versions so far of each logical file."""
        self.comparison, self.seam, self.decisions, self.file = comparison, seam, decisions, decisions.file
        self.other = seam.earlier if self.file is seam.later else seam.later
        # A download that grows keeps its start, and is asked about once.
        grown_from = [f for f in merged.get(seam.later.logical_file, ()) if min(f.days) == min(seam.later.days)]
        self.laters = [*grown_from, seam.later]

    def endings(self) -> str | None:
        """Raises `Held` unless no lines lie between the two balances, or it is answered."""
        seam, files = self.seam, (self.file, self.other)
        if not all(file.is_in_force for file in files) or all(file.is_from_earlier_release for file in files):
            return None
        if self._answer_between(list(OverlapDoubt)):
            return None
        self.comparison.load("old_records", [seam.earlier])
        if not (ids := self._last_lines()):
            return None
        self.comparison.load("new_records", [seam.later])
        is_shared = (
            f"scope in ('overlap', 'period') and by_line is not null and day <= {literal(max(seam.earlier.days))}"
        )
        if self.comparison.count(f"new_records where {is_shared}"):  # Those lines may count in the place of these.
            return None
        withdrawn = ending("old", "'overlap'", literal(STEP_BACK), seam.later.sheet_ids[0])

        def endings(answer: str) -> str:
            return f"select {withdrawn} from old_records as old where {is_among('id', ids * (answer == Action.MERGE))}"

        if answer := self._answer_between([STEP_BACK]) or self.decisions.given_always([STEP_BACK], [self.other]):
            return endings(answer.answer)
        situation = (
            f"{name_of(seam.later, seam.earlier)} starts from {as_figure(seam.opening)}, the balance that "
            f"{name_of(seam.earlier, seam.later)} had before its last {counted(len(ids), 'line').removeprefix('1 ')}."
        )
        meanings: dict[str, str] = {
            Action.MERGE: "If what came after was pending, or has a later date now",
            Action.ADD: "If it stands, and lines are missing between the two",
        }
        raise held(self.comparison, self.file, [self.other], STEP_BACK, situation, meanings, endings)

    def _last_lines(self) -> list[int]:
        """The earlier file's lines after the opening, if it had that balance once, lately, and all still count."""
        feed, seam = self.comparison.feed, self.seam
        rows = self.comparison.warehouse.tuples(f"""
            select day, id, move, is_live from old_records join (
                select _sheet as sheet_id, source_line as line, {feed.movement_sign} * {MOVEMENT} as move
                from {self.comparison.store.records([seam.earlier_sheet])}
                where {account_sql(feed)} = {literal(seam.account)}
            ) using (sheet_id, line)
            where move <> 0 and day is not null and disposition <> 'unbooked' order by id""")
        lines, since = list(map(_Line._make, rows)), min(seam.later.days) - _LONGEST_PENDING
        for order in (order for order in (lines, lines[::-1]) if order and order[0].day >= order[-1].day):
            newest_first = sorted(order, key=lambda line: line.day, reverse=True)
            sums = list(accumulate(line.move for line in newest_first))
            if sums.count(seam.excess) == 1:
                last = newest_first[: sums.index(seam.excess) + 1]
                return [line.id for line in last] if last[-1].day >= since and all(n.is_live for n in last) else []
        return []

    def _answer_between(self, kinds: Sequence[str]) -> Answer | None:
        return self.decisions.note(next(self.decisions.between(kinds, [self.seam.earlier], self.laters), None))
