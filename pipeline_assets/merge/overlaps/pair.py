"""A new file beside another whose records it may repeat: the facts, and the records that each resolution ends."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import are_named_as_copies
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import PAIRS, SAME_KEY, TWINS, Comparison, numbered
from pipeline_assets.merge.dispositions import ending, union
from pipeline_assets.merge.files import File
from pipeline_assets.sql import any_of, is_among, literal
from pipeline_assets.staging.tables import dispositions_table
from pipeline_assets.storage.partition_state import UNDATED

Side = Literal["new", "old"]

_BUT_FOR_ZEROS = "same key but for leading zeros"
_ARE_GOOD = "old.is_good and new.is_good"


class Resolution(NamedTuple):
    winner: Side | None
    """None where each pair goes to the later of its two records."""
    reach: Literal["nothing", "declared", "equal", "days", "all"]
    """What the other side loses: the records that a declaration matches, equal ones too, the winner's days, or all."""


class OverlapPair:
    """Making one fills the comparison's tables."""

    def __init__(self, comparison: Comparison, file: File, other: File) -> None:
        self.comparison, self.feed, self.file, self.other = comparison, comparison.feed, file, other
        self.is_by_period = replaces_its_period(self.feed, file)
        sames = (f"old.same_{n}" for n, same in enumerate(self.feed.restated_by) if not same.versions_only)
        self._is_declared = f"coalesce({', '.join(['old.key', *sames])}) is not null"
        # A period is that of the whole download, whatever has become of its records.
        comparison.load("new_records", [self.file], "true" if self.is_by_period or self.feed.key else "is_live")
        comparison.load("old_records", [self.other], "true" if self.is_by_period else "is_live")
        self.spans = {side: comparison.span(f"{side}_records") for side in ("old", "new")}
        # What a version left unchanged was compared when it first came.
        live = f"is_live and {self._on_shared_days_sql()}"
        comparison.find_twins(live, f"{live} and ({self.is_by_period} or since = file_id)", others=live)
        comparison.pair_as_declared(between_versions=False)
        self.have_counted = file.is_from_earlier_release and other.is_from_earlier_release
        if comparison.likeness.bare_key != comparison.likeness.key and not self.have_counted:
            unmatched = "is_good and key not in (select key from {}_records where key is not null)"
            old, new = unmatched.format("new"), unmatched.format("old")
            comparison.pair_by(_BUT_FOR_ZEROS, "bare_key", old, new, restates=True)
        comparison.pair_by_likeness(across_files=True)
        new_keys = "select key from new_records where is_good and is_live"
        near = f"from {PAIRS} where {_ARE_GOOD} and not restates"
        counts = comparison.counts(
            shared_keys=f"old_records where is_good and is_live and key in ({new_keys})",
            unlike=f"{PAIRS} where {_ARE_GOOD} and not is_alike",
            redated=f"{PAIRS} where {_ARE_GOOD} and rule = '{SAME_KEY}' and old.day <> new.day",
            unpadded=f"pairs where rule = '{_BUT_FOR_ZEROS}'",
            contested="(select distinct new_id from pairs where is_contested)",
            equal=f"{TWINS} where {_ARE_GOOD} and not {self._is_declared}",
            near_old=f"(select distinct old_id {near})",
            near_new=f"(select distinct new_id {near})",
        )
        self.shared_keys, self.unlike, self.contested = counts["shared_keys"], counts["unlike"], counts["contested"]
        self.redated, self.unpadded = counts["redated"], counts["unpadded"]
        self.equal, self.near = counts["equal"], min(counts["near_old"], counts["near_new"])

    def _on_shared_days_sql(self) -> str:
        """Where records match within their day, a download can neither repeat nor replace those of other days."""
        if not (self.is_by_period and self.comparison.likeness.is_by_day):
            return "true"
        ours, theirs = self.file.days, self.other.days
        first, last = max(min(ours), min(theirs)), min(max(ours), max(theirs))
        return f"(day between {literal(first)} and {literal(last)}) is not false"

    def changed_by_key(self) -> tuple[int, int, int]:
        """How many records have changed under one key, and how many of those agree in a `Same`, and disagree."""
        sames = [n for n, same in enumerate(self.feed.restated_by) if not same.versions_only]
        agree, disagree = (any_of(f"old.same_{n} {sign} new.same_{n}" for n in sames) for sign in ("=", "<>"))
        [(changed, agreeing, disagreeing)] = self.comparison.warehouse.tuples(f"""
            select count(*), count(*) filter ({agree}), count(*) filter (({disagree}) and ({agree}) is not true)
            from {PAIRS} where {_ARE_GOOD} and rule = '{SAME_KEY}'""")
        return changed, agreeing, disagreeing

    def undone(self, files: Iterable[File]) -> int:
        """How many of the other's changes to one of these files would be undone, if the new file is a copy of it."""
        by_other, path = is_among("by_sheet", self.other.sheet_ids), self.file.version.source_file
        changed = f"select distinct sheet_id from {dispositions_table(self.feed)} where differs and {by_other}"
        sheet_ids = set(self.comparison.warehouse.column(changed))
        earlier = (file for file in files if not sheet_ids.isdisjoint(file.sheet_ids))
        if not (files := [file for file in earlier if are_named_as_copies(file.version.source_file, path)]):
            return 0
        self.comparison.load("corrected", files, f"not is_live and {by_other}")
        as_before = "new.content in (select content from corrected)"
        return self.comparison.count(f"{PAIRS} where restates and {_ARE_GOOD} and {as_before}")

    def origins(self) -> dict[int, bool]:
        """The versions that first had the old records that are matched, each with whether the new ones differ."""
        return dict(
            self.comparison.warehouse.tuples(f"""
                select since, bool_or(differs) from (
                    select old.since, false as differs from {TWINS}
                    union all select old.since, {_ARE_GOOD} from {PAIRS} where restates
                ) group by 1""")
        )

    def unmatched_on_shared_days(self, side: Side) -> int:
        """How many of a side's records on the days that both have are not matched by a declaration."""
        return self.comparison.count(f"""
            (
                from {side}_records where is_good and id not in (
                    select {side}_id from pairs where restates
                    union all select {side}_id from {TWINS} where {self._is_declared}
                )
            ) as ours
            semi join (select distinct day from {opposite(side)}_records where is_good) as theirs
                on ours.day is not distinct from theirs.day""")

    def in_period_of(self, side: Side) -> str:
        if not self.feed.day:
            return "true"
        good = f"from {side}_records where is_good"
        is_within = f"day between (select min(day) {good}) and (select max(day) {good})"
        return f"coalesce({is_within} and within in (select within {good}), false)"

    def endings(self, resolution: Resolution, old_wins: str = "false") -> str:
        """With no winner, `old_wins` says for which pairs the old record is the later."""
        winner, reach = resolution
        if reach == "nothing":
            return union([])
        scope = "'period'" if self.is_by_period and reach == "days" else "'overlap'"
        old_wins = str(winner == "old") if winner else old_wins
        endings = []
        for loser, other in (("old", "new"), ("new", "old")):
            place = f"{other}.sheet_id", f"{other}.line"
            # A rejected record takes the place of no good one.
            loses = f"({old_wins}) = {other == 'old'} and ({other}.is_good or not {loser}.is_good)"
            endings += [
                f"""select {ending(loser, scope, "'equal values'", *place, "false")} from {TWINS}
                    where {loses} and {self._is_declared if reach == "declared" else "true"}""",
                f"""select {ending(loser, scope, "rule", *place)} from {PAIRS} where restates and {loses}
                    qualify 1 = row_number() over (
                        partition by {loser}_id order by {other}.is_good desc, {other}_id
                    )""",
            ]
        if winner and reach in ("days", "all"):
            loser, winning = opposite(winner), self.file if winner == "new" else self.other
            endings.append(f"""
                select {ending(loser, scope, "'its days were replaced'", winning.sheet_ids[0])}
                from {loser}_left as {loser}
                where id not in (select {loser}_id from pairs where restates)
                    and id not in ({self._standing_in(loser, winning)})
                    and {self.in_period_of(winner) if reach == "days" else "true"}""")
        return union(endings)

    def _standing_in(self, side: Side, winning: File) -> str:
        """The side's records that took the place of one of the winner's own. Each is the only copy that counts."""
        direct = f"""
            select id from {side}_left as own
            semi join (from {dispositions_table(self.feed)} where {is_among("sheet_id", winning.sheet_ids)}) as ended
                on ended.scope = 'overlap' and ended.by_sheet = own.sheet_id and ended.by_line = own.line"""
        if self.is_by_period or self.feed.key:
            return direct
        # One may have come by way of a correction, and then only its values tell.
        self.comparison.load("corrected", [winning], "not is_live and disposition = 'replaced' and scope = 'version'")
        others = numbered(f"{side}_left", "content", f"id not in ({direct})")
        corrected = numbered("corrected", "content")
        return f"{direct} union all select id from ({others}) semi join ({corrected}) using (signature, nth)"


def replaces_its_period(feed: Feed, file: File) -> bool:
    return feed.withdraws == "by period" and file.merged_as != Action.PATCH


def is_spent(comparison: Comparison, file: File, other: File) -> bool:
    """Whether the other file has no live record left that the new one could match, as after two later downloads."""
    first, last = min(file.days), max(file.days)
    counts = (count for sheet in other.sheets for count in zip(sheet.days, sheet.day_rows, strict=True))
    ended = comparison.count(f"""
        {dispositions_table(comparison.feed)}
        where {is_among("sheet_id", other.sheet_ids)} and disposition <> 'conflict'
            and (day is null or day between {literal(first)} and {literal(last)})""")
    had = sum(rows for day, rows in counts if first <= day <= last or day == UNDATED)
    return comparison.likeness.is_by_day and ended == had


def opposite(side: Side) -> Side:
    return "old" if side == "new" else "new"
