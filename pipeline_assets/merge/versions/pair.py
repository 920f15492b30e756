"""A new version of a file beside the one that it was made from: the facts, and the records that each verdict ends."""

from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import PAIRS, SAME_KEY, TWINS, Comparison, numbered, of_files
from pipeline_assets.merge.dispositions import CHANGED_SINCE, ending, union
from pipeline_assets.merge.files import File
from pipeline_assets.merge.versions.lineage import Lineage
from pipeline_assets.sql import is_among, literal

REDATED = "date put right"
_AS_CORRECTED = "equal values"
_RESTATED = "id in (select old_id from pairs where restates)"


class VersionPair:
    """Making one fills the comparison's tables."""

    def __init__(self, comparison: Comparison, file: File, lineage: Lineage) -> None:
        self.comparison, self.feed, self.file = comparison, comparison.feed, file
        self.earlier, self.base, self.is_saved_again = lineage.earlier, lineage.base, lineage.is_saved_again
        self.companions, self.amending = lineage.companions, lineage.amending
        self.is_base_sql = of_files(self.base)
        self.is_amending_sql = of_files(self.amending)
        self.is_amendment_sql = f"({self.is_amending_sql} and {of_files(self.amending, 'since')})"
        """The records that those changed or added, as against the ones that they only copied."""
        comparison.load("new_records", [file])
        self.new = comparison.span("new_records")
        self._load_old_records()
        self.old = comparison.span(f"old_records where {self.is_base_sql}")
        self.moved_on = self._has_moved_on()
        """The file starts and ends later than its base, as an export of the last 30 days does."""
        self.window_sql = self._window_sql()
        """The days or times that the file speaks for."""
        self._pair_records()
        has_good = comparison.count(f"old_records where {self.is_base_sql} and is_good")
        self.is_counted_sql = "is_good" if has_good else "day is not null"
        """SQL for the old records to compare with: the good ones or, with none, those whose day can be read."""

    def _load_old_records(self) -> None:
        """Also narrows or widens the base, to the records that the file speaks for."""
        comparison, feed, file, new = self.comparison, self.feed, self.file, self.new
        if file.corrections and not self.is_saved_again and feed.withdraws != "all":
            self.is_base_sql = f"({self.is_base_sql} and not {self._left_behind_sql()})"
        kept, completed = self._kept_by_earlier_versions(), self._completed_by_parts()
        if kept or completed:
            on_its_days = f"moment between {literal(new.first)} and {literal(new.last)}" if new else "true"
            corrections = is_among(
                "by_sheet", (s for other in self.earlier if other.corrections for s in other.sheet_ids)
            )
            standing = f"({of_files(kept)} and is_live) or ({of_files(completed)} and {corrections})"
            self.is_base_sql = f"({self.is_base_sql} or (({standing}) and {on_its_days}) is true)"
        is_base_sql, files = self.is_base_sql, [*dict.fromkeys([*self.base, *self.companions, *completed])]
        comparison.load("old_records", files, f"is_live or ({self.is_saved_again} and {is_base_sql})")

    def _has_moved_on(self) -> bool:
        old, new = self.old, self.new
        if not (self.is_saved_again and old and new) or self.file.corrections:
            return False
        before = f"old_records where {self.is_base_sql} and is_good and moment < {literal(new.first)}"
        is_later = new.first > old.first and new.last > old.last
        return is_later and not self.comparison.count(f"{before} and key in (select key from new_records)")

    def _window_sql(self) -> str:
        file = self.file
        if self.moved_on and self.new:
            return f"coalesce(moment >= {literal(self.new.first)}, false)"
        if file.corrections and self.feed.withdraws == "by day" and any(map(file.shares_a_day_with, self.base)):
            # Errors with no day go when every day of their file does.
            return f"coalesce({is_among('day', file.days)}, {all(f.days <= file.days for f in self.base)})"
        return "true"

    def _pair_records(self) -> None:
        comparison, feed, file, old, new = self.comparison, self.feed, self.file, self.old, self.new
        # Two broken lines can look equal, but those of two different periods are not one line.
        are_apart = self.moved_on and old and new and new.first > old.last
        comparison.find_twins(self.is_base_sql + (" and moment is not null" if are_apart else ""))
        comparison.pair_as_declared(between_versions=True)
        if feed.closed_by and file.corrections:  # It gives or mends the end of the only record with its key.
            lone = "open_key in (select open_key from old_left group by 1 having count(*) = 1)"
            comparison.pair_by(SAME_KEY, "open_key", f"{self.scope_sql} and {lone}", restates=True)
        if feed.dates_get_fixed:
            comparison.pair_by(
                REDATED, "undated", f"{self.scope_sql} and is_good", "is_good", restates=file.corrections > 0
            )
        comparison.pair_by_likeness(across_files=False, old=self.scope_sql)
        comparison.pair_mended_errors()
        if self.companions and not feed.key:
            comparison.pair_by(_AS_CORRECTED, "content", self.is_amendment_sql, restates=True, only_unpaired=False)

    @property
    def scope_sql(self) -> str:
        return f"({self.is_base_sql} and {self.window_sql})"

    @property
    def expected_sql(self) -> str:
        """SQL for the old records that the file should have."""
        return f"{self.scope_sql} and {self.is_counted_sql}"

    def redated(self, old: str) -> int:
        """How many of these old records the file repeats in all but their dates."""
        olds, news = numbered("old_left", "undated", f"{old} and is_good"), numbered("new_left", "undated", "is_good")
        return self.comparison.count(f"({olds}) join ({news}) using (signature, nth)")

    def repeats_a_key(self) -> bool:
        return (
            self.comparison.count("old_records where is_good and is_live and key in (select key from new_records)") > 0
        )

    def pairs_with(self, old: str, pair: str) -> int:
        """Counts the pairs of good records that meet both conditions."""
        wanted = f"old_id in (select id from old_left where {old})"
        return self.comparison.count(f"{PAIRS} where old.is_good and new.is_good and {wanted} and {pair}")

    def has_two_edits(self) -> bool:
        """Whether the new version drops or changes a record that a correction has changed in another way."""
        if not (self.is_saved_again and self.companions):
            return False
        edited = numbered("old_left", "content", self._taken_over_sql)
        copies = self._spare_copies_sql
        as_corrected = self.comparison.count(f"pairs where rule = '{_AS_CORRECTED}'")
        if self.comparison.count(f"({edited}) anti join ({copies}) using (signature, nth)") > as_corrected:
            return True
        # A row that the correction added is lacking from a version that has its others, or has another value.
        added = f"{self.is_amendment_sql} and {self.window_sql} and is_good and not {_RESTATED}"
        if self.feed.key or not self.comparison.count(f"old_left where {added}"):
            return False
        near = f"unnest({self.comparison.likeness.near_signatures('cells', across_files=False)})"
        olds = numbered("old_left", near, added)
        news = numbered("new_left", near, "id not in (select new_id from pairs)")
        return as_corrected > 0 or self.comparison.count(f"({olds}) semi join ({news}) using (signature)") > 0

    def endings(self, verdict: Action, window: str, overrides_corrections: bool) -> str:
        scope = "'version'"
        if verdict == Action.OLDER:
            by_base = ending("new", scope, "'an older version'", self.base[-1].sheet_ids[0])
            return union([f"select {by_base} from new_records as new"])
        if verdict in (Action.ADD, Action.PERIOD):
            return union([])
        endings = [
            f"select {ending('old', scope, literal('unchanged'), 'new.sheet_id', 'new.line', 'false')} from {TWINS}",
            # A rejected record takes the place of no good one.
            f"""select {ending("old", scope, "rule", "new.sheet_id", "new.line")} from {PAIRS}
                where restates and (new.is_good or not old.is_good)
                qualify row_number() over (partition by old_id order by is_alike desc, new.is_good desc, new_id) = 1""",
        ]
        if not overrides_corrections:
            # What a version leaves unchanged is not news, so whatever had taken its place still does.
            inherited = ending(
                "new", "old.scope", literal(CHANGED_SINCE), "old.by_sheet", "old.by_line", disposition="old.disposition"
            )
            own = is_among("old.by_sheet", (sheet_id for file in self.earlier for sheet_id in file.sheet_ids))
            lasts = own if self.feed.withdraws == "by period" else "true"
            endings.append(f"select {inherited} from {TWINS} where not old.is_live and {lasts}")
        if verdict == Action.REPLACE:
            stand_ins = self.is_amending_sql if overrides_corrections else self._stand_ins_sql()
            if self.moved_on and self.old:  # Where the first rows were deleted, their corrections go with them.
                first_rows = f"moment >= {literal(self.old.first)} and not {self.window_sql}"
                stand_ins = f"({stand_ins} or ({self.is_amending_sql} and {first_rows}))"
            successor = ending("old", scope, "rule", f"coalesce(new.sheet_id, {self.file.sheet_ids[0]})", "new.line")
            endings.append(f"""
                select {successor}
                from (from old_left where {window} and ({self.is_base_sql} or {stand_ins}) and not {_RESTATED}) as old
                left join (from pairs where is_alike) as pairs on old_id = old.id
                left join new_left as new on new.id = new_id
                qualify row_number() over (partition by old.id order by new_id) = 1""")
        return union(endings)

    @property
    def _taken_over_sql(self) -> str:
        """The base's records that a correction had taken the place of, and that no new record restates."""
        by_correction = "not is_live and scope = 'version' and disposition = 'replaced'"
        return f"{self.scope_sql} and is_good and {by_correction} and not {_RESTATED}"

    @property
    def _spare_copies_sql(self) -> str:
        """A correction's copies of the base's records, less one for each that the new version still has."""
        copies = numbered(
            "old_left", "content", f"{self.is_amending_sql} and not {self.is_amendment_sql} and not {_RESTATED}"
        )
        kept = f"select old.content, count(*) as kept from {TWINS} where not old.is_live group by 1"
        return f"""select id, signature, nth - coalesce(kept, 0) as nth
            from ({copies}) left join ({kept}) on content = signature"""

    def _left_behind_sql(self) -> str:
        """The rows older than the export that this correction amends: the one with days most like its own."""
        days = self.file.days
        exports = [f for f in reversed(self.earlier) if not f.corrections and f.merged_as != Action.OLDER]
        amended = max(exports, key=lambda f: len(f.days & days) / len(f.days | days), default=None)
        if not amended or not (before := [f for f in self.base if f.position < amended.position]):
            return "false"
        self.comparison.load("old_records", [amended])
        if not (span := self.comparison.span("old_records")) or not self.new:
            return "false"
        return f"({of_files(before)} and coalesce(moment < {literal(min(span.first, self.new.first))}, true))"

    def _kept_by_earlier_versions(self) -> list[File]:
        """Those whose rows an earlier period or a `merge` has left standing. The file speaks for them too."""
        file, path = self.file, self.file.version.source_file
        if not self.is_saved_again or file.is_from_earlier_release or self.feed.withdraws not in ("by file", "by day"):
            return []
        added = max((other.position for other in self.earlier if other.merged_as == Action.ADD), default=0)
        return [
            f for f in self.companions if f.version.source_file == path and f.position >= added and not f.corrections
        ]

    def _completed_by_parts(self) -> list[File]:
        """The last whole version, if only parts were merged since. A correction stands in for some of its rows."""
        file, path = self.file, self.file.version.source_file
        own = [f for f in self.earlier if f.version.source_file == path and f.merged_as != Action.OLDER]
        if not self.is_saved_again or file.is_from_earlier_release or own[-1].merged_as != Action.MERGE:
            return []
        return [f for f in own if f.merged_as != Action.MERGE][-1:] if any(f.corrections for f in self.earlier) else []

    def _stand_ins_sql(self) -> str:
        """The records that go with those that are dropped: a correction's copy, and what a rejected row protected."""
        if not self.companions:
            return "false"
        copies = f"""
            select id from ({self._spare_copies_sql})
            semi join ({numbered("old_left", "content", self._taken_over_sql)}) using (signature, nth)"""
        dropped = (
            f"old_left where {self.scope_sql} and is_live and not is_good and id not in (select old_id from pairs)"
        )
        protected = (
            f"""select id from old_left where not {self.is_amending_sql} and {by} in (select {by} from {dropped})
                and {by} not in (select {by} from new_records where {by} is not null)"""
            for by in ["key", *(f"same_{n}" for n in range(len(self.feed.restated_by)))]
        )
        return f"id in ({' union all '.join([copies, *protected])})"
