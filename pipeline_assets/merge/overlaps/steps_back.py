"""A download that starts from a balance which the one before it had already left behind, and goes another way.

The earlier one's last lines were then pending, or the bank has dated them anew. But lines that are missing between
the two could also have led back to that balance, so the owner is asked about any line that was shown as booked.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import partial
from itertools import accumulate, product
from typing import NamedTuple

from pipeline_assets.decisions.answers import Answer
from pipeline_assets.formatting import as_figure
from pipeline_assets.ingest.file_versions import later_of
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.dispositions import ending
from pipeline_assets.merge.doubts import OverlapDoubt
from pipeline_assets.merge.files import File
from pipeline_assets.merge.overlaps.by_balance import SharedLines
from pipeline_assets.merge.questions import Decisions, held, name_of
from pipeline_assets.sql import is_among, literal
from pipeline_assets.staging.tables import STEP_BACK, stretches_table
from pipeline_assets.wording import counted

_LONGEST_PENDING = timedelta(days=30)


class _Line(NamedTuple):
    id: int
    day: date
    move: Decimal
    is_pending: bool
    """It comes after its file's last balance."""
    is_lacking: bool
    """It counts, and the other file has no pair for it."""


class _Step(NamedTuple):
    """In one account."""

    earlier: File
    later: File
    account: str
    opening: Decimal
    since: list[_Line]
    """The earlier file's lines after the later one's opening."""
    days: tuple[date, date]
    """The later file's first and last."""
    earlier_last_day: date


def seams_of(comparison: Comparison, files: Sequence[File]) -> dict[File, list[File]]:
    """The files that end just before each starts, or the reverse, at another balance.

    Files that are yet to be merged may close such a seam, so their order doesn't matter.
    """
    feed, seams = comparison.feed, defaultdict[File, list[File]](list)
    if feed.key or not feed.balance or feed.withdraws == "all":
        return seams
    of_sheet = {sheet_id: file for file in files for sheet_id in file.sheet_ids}
    for earlier, later in comparison.warehouse.tuples(f"""
        with stretches as (
            select *, max(last_day) over (
                partition by account order by first_day range between unbounded preceding and interval 1 day preceding
            ) as reached
            from {stretches_table(feed)} where first_day is not null and {is_among("sheet_id", of_sheet)}
        )
        select distinct earlier.sheet_id, later.sheet_id
        from stretches as earlier
        join (select *, unnest(list_distinct([reached, first_day])) as met_on from stretches) as later using (account)
        where earlier.last_day = later.met_on and (later.reached > later.first_day) is not true
            and later.opening not in (earlier.closing, earlier.closing + earlier.pending)
        order by all"""):
        if of_sheet[earlier] is not of_sheet[later]:
            seams[of_sheet[earlier]].append(of_sheet[later])
            seams[of_sheet[later]].append(of_sheet[earlier])
    return seams


class StepBack:
    def __init__(
        self, comparison: Comparison, shared: SharedLines, decisions: Decisions, merged: Mapping[str, Sequence[File]]
    ) -> None:
        """`merged` has the versions so far of each logical file."""
        self.comparison, self.shared, self.decisions, self.merged = comparison, shared, decisions, merged
        self.warehouse, self.file, self.other = comparison.warehouse, shared.file, shared.other

    def endings(self) -> str | None:
        """Those of all their accounts, or None if this isn't what parts the two. Raises `Held` unless it is plain."""
        shared = self.shared
        accounts = sorted(shared.ours.keys() & shared.theirs.keys() - shared.joined.keys())
        steps = [step for account in accounts if (step := next(self._steps(account), None))]
        if not steps or shared.accounts - shared.joined.keys() - {step.account for step in steps}:
            return None
        if self._answer_between(steps[0], list(OverlapDoubt)):
            return None
        if not (doubtful := [step for step in steps if not _is_plain(step)]):
            return self._endings(steps, self.file, Action.MERGE)
        step = doubtful[0]
        if answer := self._answer_between(step, [STEP_BACK]):
            asked = step.earlier if answer.sha256 == step.earlier.version.sha256 else step.later
            return self._endings(steps, asked, answer.answer)
        if answer := self.decisions.given_always([STEP_BACK], [self.other]):
            return self._endings(steps, self.file, answer.answer)
        self.comparison.load("new_records", [self.file])
        self.comparison.load("old_records", [self.other])
        endings = partial(self._endings, steps, self.file)
        raise held(self.comparison, self.file, [self.other], STEP_BACK, _situation(step), self._meanings(step), endings)

    def _steps(self, account: str) -> Iterator[_Step]:
        ends = {self.file: self.shared.ours[account], self.other: self.shared.theirs[account]}
        is_later = later_of(self.file.version, self.other.version) is not self.other.version
        orders = [(self.other, self.file), (self.file, self.other)]
        for earlier, later in orders if is_later else orders[::-1]:
            old, new = ends[earlier], ends[later]
            if not (old.first_day and old.last_day and new.first_day and new.last_day):
                return
            # Many accounts return to zero, so that balance tells nothing by itself.
            is_telling = new.opening != 0 or account in self.shared.accounts
            if is_telling and new.opening != old.closing and old.last_day <= new.last_day:
                since = self._last_lines(earlier, account, old.closing - new.opening, new.first_day)
                if any(line.is_lacking for line in since):
                    yield _Step(
                        earlier, later, account, new.opening, since, (new.first_day, new.last_day), old.last_day
                    )

    def _last_lines(self, file: File, account: str, moved: Decimal, by: date) -> list[_Line]:
        """Those that moved the balance so far, if it was that far from the end just once, shortly before a day."""
        lines = self._lines(file, account)
        orders = [order for order in (lines, lines[::-1]) if order and order[0].day >= order[-1].day]
        # Pending lines are often listed last, whatever their days.
        for order, is_by_day in product(orders, (False, True)):
            newest_first = sorted(order, key=lambda line: line.day, reverse=True) if is_by_day else order
            sums = list(accumulate(line.move for line in newest_first))
            if sums.count(moved) == 1:
                count = sums.index(moved) + 1
                last, before = newest_first[:count], newest_first[count:]
                is_recent = all(line.day >= by - _LONGEST_PENDING for line in last)
                return last if is_recent and all(line.day <= by for line in before) else []
        return []

    def _lines(self, file: File, account: str) -> list[_Line]:
        own = f"{is_among('sheet_id', file.sheet_ids)} and account = {literal(account)}"
        rows = self.warehouse.tuples(f"""
            select id, day, move, (sheet_id, line) in (
                    select (sheet_id, unnest(pending_lines)) from {stretches_table(self.comparison.feed)} where {own}
                ), is_live and id not in (select unnest([old_id, new_id]) from shared)
            from booked where {own} and move <> 0 and day is not null order by id""")
        return list(map(_Line._make, rows))

    def _meanings(self, step: _Step) -> dict[str, str]:
        other = name_of(self.other, self.file)
        meanings: dict[str, str] = {
            Action.MERGE: "If what came after was pending, or has changed since",
            Action.ADD: "If it stands, and lines are missing between the two",
        }
        if step.days[0] <= step.earlier_last_day:
            meanings[Action.REPLACE_DAYS] = "If it is complete for the days that it covers"
            meanings[Action.REPLACE] = f"If it takes the place of all of {other}"
            meanings[Action.OLDER] = f"If {other} is the newer one"
        return meanings

    def _endings(self, steps: Sequence[_Step], asked: File, answer: str) -> str:
        endings = [self.shared.endings([step.account for step in steps])]
        for step in steps:
            meant = Action.MERGE if _is_plain(step) else answer
            does_later_win = meant == Action.MERGE or (asked is step.later) != (meant == Action.OLDER)
            winner, loser = (step.later, step.earlier) if does_later_win else (step.earlier, step.later)
            lines = step.since if does_later_win and meant != Action.REPLACE else self._lines(loser, step.account)
            last_day = date.max if meant == Action.REPLACE else step.earlier_last_day
            lost = (line.id for line in lines if meant != Action.ADD and line.is_lacking and line.day <= last_day)
            endings.append(f"""
                select {ending("own", "'overlap'", literal(STEP_BACK), winner.sheet_ids[0])} from booked as own
                where {is_among("id", lost)}""")
        return " union all ".join(f"({query})" for query in endings)

    def _answer_between(self, step: _Step, kinds: Sequence[str]) -> Answer | None:
        # A download that grows keeps its start, and is asked about once.
        grown_from = [f for f in self.merged.get(step.later.logical_file, ()) if min(f.days) == min(step.later.days)]
        return self.decisions.note(next(self.decisions.between(kinds, [step.earlier], [*grown_from, step.later]), None))


def _is_plain(step: _Step) -> bool:
    """Whether the later file lacks only lines that were shown as pending. It has them anew if they were booked."""
    earlier, later = step.earlier.version, step.later.version
    is_later = step.earlier_last_day < step.days[1] or later_of(earlier, later) is later
    return is_later and all(line.is_pending for line in step.since if line.is_lacking)


def _situation(step: _Step) -> str:
    lacking, since = sum(line.is_lacking for line in step.since), len(step.since)
    return (
        f"{name_of(step.later, step.earlier)} starts from {as_figure(step.opening)}, the balance that "
        f"{name_of(step.earlier, step.later)} had before its last {counted(since, 'line').removeprefix('1 ')}"
        + (f", and lacks {lacking:,} of them." if lacking < since else ".")
    )
