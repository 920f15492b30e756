"""The rules for a new version of a file. The first that fits decides, and where none does, it asks."""

from collections.abc import Callable
from typing import NamedTuple

from pipeline_assets.ingest.file_versions import SIGNIFICANT_GAP, modified_at
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import SAME_KEY
from pipeline_assets.merge.doubts import VersionDoubt
from pipeline_assets.merge.overlaps.statements import are_downloads
from pipeline_assets.merge.questions import Decisions, held, name_of, names_of
from pipeline_assets.merge.shares import is_most, is_under_half
from pipeline_assets.merge.versions.cut_off import cut_off_line
from pipeline_assets.merge.versions.pair import REDATED, VersionPair
from pipeline_assets.merge.versions.snapshots import are_in_order
from pipeline_assets.sql import literal
from pipeline_assets.wording import counted, listed

_LIKENESS = (VersionDoubt.LACKS_RECORDS, VersionDoubt.CHANGES_RECORDS)
"""An answer for all files to one of these may settle the other."""

_MEANINGS: dict[str, str] = {
    Action.REPLACE: "If it is complete, and the rest should go",
    Action.MERGE: "If it is only a part, and the rest should stay",
    Action.ADD: "If all its records are new ones",
    Action.OLDER: "If it is an old copy",
}
_MEANINGS_BY_KIND: dict[str, dict[str, str]] = {
    VersionDoubt.STARTS_LATER: {
        Action.REPLACE: "If they were deleted",
        Action.MERGE: "If it shows only the latest days",
    },
    VersionDoubt.HAS_OTHER_DATES: {
        Action.REPLACE: "If the dates were wrong before",
        Action.MERGE: "If these are other days",
    },
}


class Verdict(NamedTuple):
    action: Action
    endings: str


class VersionRules:
    def __init__(self, pair: VersionPair, decisions: Decisions, is_referred_to: Callable[[str], bool]) -> None:
        self.pair, self.decisions, self.is_referred_to = pair, decisions, is_referred_to
        self.comparison, self.feed, self.file = pair.comparison, pair.feed, pair.file
        self.before = names_of(pair.base, pair.file)

    def verdict(self) -> Verdict:
        """Raises `Held` unless the case is plain or answered."""
        pair, count = self.pair, self.comparison.count
        if answer := self.decisions.own(VersionDoubt, pair.base):
            return self._do(answer.answer, answer.question)
        if answer := self.decisions.theirs(VersionDoubt, pair.base):
            return self._do(Action.REPLACE if answer.answer == Action.OLDER else answer.answer)
        self.old_count, self.new_count = count(f"old_records where {pair.expected_sql}"), count("new_records")
        self.unchanged = count(f"old_records semi join twins on old_id = id where {pair.expected_sql}")
        if are_downloads(self.feed, self.file) and not self.file.corrections:
            return self._do(Action.PERIOD)
        if self.feed.withdraws == "never":
            return self._plainly(Action.MERGE)
        if pair.is_saved_again and (line := cut_off_line(self.comparison.store, self.file, pair.base[-1])):
            return self._ask(VersionDoubt.CHANGES_RECORDS, f"may be {self.before}, cut off inside line {line}")
        if self._is_patch():
            return self._plainly(Action.PATCH)
        if self.feed.withdraws == "all":
            return self._as_snapshot()
        if self.feed.withdraws == "by period":
            return self._as_download()
        base_count = (
            count(f"old_records where {pair.is_base_sql} and {pair.is_counted_sql}")
            if pair.moved_on
            else self.old_count
        )
        if not self.unchanged and is_most(pair.redated(pair.is_base_sql), base_count):
            if self.feed.dates_get_fixed:
                return self._do(Action.REPLACE, VersionDoubt.HAS_OTHER_DATES)
            return self._ask(VersionDoubt.HAS_OTHER_DATES, f"has the records of {self.before} under other dates")
        is_meant = self.file.corrections or self.file.is_from_earlier_release
        if not is_meant and (turned := self.comparison.turned_dates(self.before)):
            return self._ask(VersionDoubt.HAS_OTHER_DATES, turned)
        if pair.moved_on and (verdict := self._as_window(base_count)):
            return verdict
        return self._plainly(Action.REPLACE) if self._is_whole() else self._ask_what_is_lacking()

    def _is_patch(self) -> bool:
        if not self.file.corrections or not is_under_half(self.new_count, self.old_count):
            return False
        changes = f"from pairs where restates and is_alike and not is_contested and rule <> '{REDATED}'"
        return self.comparison.count(f"(select distinct new_id {changes})") == self.new_count

    def _as_window(self, base_count: int) -> Verdict | None:
        """For a version that starts and ends later. None if the records from before its start plainly stay."""
        pair, staying = self.pair, base_count - self.old_count
        before = f"{pair.is_base_sql} and not {pair.window_sql}"
        if pair.pairs_with(before, "restates"):
            return self._ask(
                VersionDoubt.CHANGES_RECORDS,
                f"starts later than {self.before}, but has the numbers of its first records",
            )
        is_new_period = pair.old and pair.new and pair.new.first.date() > pair.old.last.date()
        # A line with its old balance under another date is the same line, and has not rolled out.
        is_window = self.feed.rolling or (self.feed.balance and not pair.redated(before))
        if staying and not is_window and (not is_new_period or pair.redated(before) == staying):
            answer = self.decisions.given_always([VersionDoubt.STARTS_LATER], pair.base)
            if not answer or answer.answer != Action.MERGE:
                situation = f"starts later than {self.before}, without its first {counted(staying, 'record')}"
                lacking = self.comparison.lacking("old", pair.expected_sql)
                return self._ask(VersionDoubt.STARTS_LATER, situation + f", and lacks {lacking:,} more" * bool(lacking))
        return None

    def _is_whole(self) -> bool:
        """Whether it has a record alike for every old one, or lacks one that was plainly deleted."""
        pair, new = self.pair, self.pair.new
        if pair.has_two_edits():
            return False
        if not (lacking := self.comparison.lacking("old", pair.expected_sql)):
            return True
        old = self.comparison.span(f"old_records where {pair.expected_sql}")
        starts_later = old and new and new.first > old.first and not pair.moved_on
        if lacking > 1 or starts_later or not is_most(self.unchanged, self.old_count):
            return False
        missing = f"old_left where {pair.expected_sql} and id not in (select old_id from pairs where is_alike)"
        # A window may start partway through its first day.
        if pair.moved_on and new and self.comparison.count(f"{missing} and moment = {literal(new.first)}"):
            return False
        # A correction knows nothing of the rows that were added after it was made.
        made, saved = modified_at(self.file.version), modified_at(pair.base[-1].version)
        is_outdated = not pair.is_saved_again and made and saved and saved - made >= SIGNIFICANT_GAP
        return not is_outdated and not self.is_referred_to(missing)

    def _as_snapshot(self) -> Verdict:
        differs = self.unchanged < max(self.old_count, self.new_count)
        if differs and not are_in_order(self.pair.base[-1], self.file):
            return self._ask(
                VersionDoubt.LACKS_RECORDS,
                f"differs from {self.before}, and nothing tells which of the two is the later",
            )
        # A list may change an entry beyond recognition, so here its key alone tells that it is still there.
        lacking = self.comparison.lacking(
            "old", f"{self.pair.expected_sql} and id not in (select old_id from pairs where restates)"
        )
        return self._ask_what_is_lacking() if is_most(lacking, self.old_count) else self._do(Action.REPLACE)

    def _as_download(self) -> Verdict:
        """Another period under the same name is no new version. One that is a little narrower may be a deletion."""
        pair, old, new = self.pair, self.pair.old, self.pair.new
        if pair.moved_on or not (old and new and self._is_whole()):
            return self._do(Action.PERIOD)
        days = f"day between {literal(new.first.date())} and {literal(new.last.date())}"
        if self.comparison.lacking(
            "old", f"{pair.expected_sql} and not ({days} and within in (select within from new_records))"
        ):
            return self._ask_what_is_lacking()
        is_same_period = [moment.date() for moment in old] == [moment.date() for moment in new]
        is_same = is_same_period and not self.comparison.lacking("old", pair.expected_sql)
        return self._plainly(Action.REPLACE) if is_same else self._do(Action.PERIOD)

    def _plainly(self, action: Action) -> Verdict:
        staying = f"is_live and not {self.pair.scope_sql}" if action == Action.REPLACE else "is_live"
        if self.pair.pairs_with(staying, "not is_alike"):
            return self._ask(
                VersionDoubt.CHANGES_RECORDS, f"has the numbers of other records in {self.before}. The key may be wrong"
            )
        return self._do(action)

    def _do(self, answer: str, kind: str = "") -> Verdict:
        """What an answer means can depend on the kind of question."""
        pair, action = self.pair, Action(answer)
        window = (
            "true"
            if action == Action.REPLACE and kind in (VersionDoubt.STARTS_LATER, VersionDoubt.HAS_OTHER_DATES)
            else pair.window_sql
        )
        if (
            action == Action.MERGE
            and kind == VersionDoubt.STARTS_LATER
            and not self.comparison.lacking("old", pair.expected_sql)
        ):
            action = Action.REPLACE
        elif action == Action.ADD and pair.repeats_a_key():
            action = Action.MERGE
        return Verdict(
            action, pair.endings(action, window, action == Action.REPLACE and kind == VersionDoubt.IS_EDITED_TWICE)
        )

    def _ask_what_is_lacking(self) -> Verdict:
        pair = self.pair
        if pair.has_two_edits():
            # `replace` would take these too, which an export of the last few days doesn't mean.
            earlier = pair.new and self.comparison.lacking(
                "old", f"{pair.expected_sql} and moment < {literal(pair.new.first)}"
            )
            also = f", and starts later than {self.before}, without its first {counted(earlier or 0, 'record')}"
            changes = f"changes or drops records that {names_of(pair.companions, self.file)} has changed"
            return self._ask(VersionDoubt.IS_EDITED_TWICE, changes + also * bool(earlier))
        kind = (
            VersionDoubt.CHANGES_RECORDS
            if pair.pairs_with("true", "not (restates and is_alike)")
            else VersionDoubt.LACKS_RECORDS
        )
        lacking = self.comparison.lacking("old", pair.expected_sql)
        situation = f"lacks {lacking:,} of the {counted(self.old_count, 'record')} of {self.before}"
        if is_most(pair.pairs_with("true", f"rule = '{SAME_KEY}' and old.day <> new.day"), self.old_count):
            situation += f". If {listed(self.feed.key)} starts again, add the day to the key in business.py"
        return self._ask(kind, situation)

    def _ask(self, kind: str, situation: str) -> Verdict:
        """Raises the question, unless an answer that was given for all such files settles it."""
        pair, meanings = self.pair, _MEANINGS | _MEANINGS_BY_KIND.get(kind, {})
        if pair.repeats_a_key():
            del meanings[Action.ADD]
        answer = self.decisions.given_always([kind, *(_LIKENESS if kind in _LIKENESS else ())], pair.base)
        would_double = answer and (answer.answer, answer.question, kind) == (
            Action.MERGE,
            VersionDoubt.LACKS_RECORDS,
            VersionDoubt.CHANGES_RECORDS,
        )
        if answer and answer.answer in meanings and not would_double:
            return self._do(answer.answer, kind)
        if before := self.file.version.merged_before_as:
            return self._do(before)
        if kind == VersionDoubt.STARTS_LATER and self.file.is_from_earlier_release:  # Format 1 noted no outcome.
            return self._do(Action.MERGE, kind)
        situation = f"{name_of(self.file, pair.base[-1])} {situation}."
        raise held(
            self.comparison, self.file, pair.base, kind, situation, meanings, lambda a: self._do(a, kind).endings
        )
