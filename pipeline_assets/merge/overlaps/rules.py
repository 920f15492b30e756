"""The rules for a new file that has records in common with another."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from pipeline_assets.file_names import are_named_as_a_series, are_named_as_copies, name_pattern
from pipeline_assets.ingest.file_versions import later_of
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.doubts import OverlapDoubt
from pipeline_assets.merge.files import File
from pipeline_assets.merge.overlaps.answers import Doubt, OverlapAnswers
from pipeline_assets.merge.overlaps.by_balance import SharedLines
from pipeline_assets.merge.overlaps.pair import OverlapPair, Resolution, Side, is_spent, opposite
from pipeline_assets.merge.overlaps.periods import differ_within_period, period_doubt
from pipeline_assets.merge.overlaps.statements import SharedEntries, are_downloads
from pipeline_assets.merge.overlaps.steps_back import StepBack
from pipeline_assets.merge.questions import Decisions, is_about, name_of
from pipeline_assets.merge.shares import is_most, is_under_half
from pipeline_assets.sql import is_among
from pipeline_assets.staging.pasted import FEWEST_ROWS
from pipeline_assets.wording import counted, listed


class OverlapRules:
    def __init__(
        self,
        comparison: Comparison,
        file: File,
        other: File,
        decisions: Decisions,
        files: Mapping[int, File],
        merged: Mapping[str, Sequence[File]],
    ) -> None:
        """`files` has every file by its id, and `merged` the versions so far of each logical file."""
        self.comparison, self.feed, self.file, self.other = comparison, comparison.feed, file, other
        self.decisions, self.files, self.merged = decisions, files, merged
        self.ours = [*merged.get(file.logical_file, ()), file]
        self.answers = OverlapAnswers(comparison, decisions, other, self.ours, merged.get(other.logical_file, ()))
        self.is_by_period, self.is_related = self.answers.is_by_period, self.answers.is_related
        self.paths = self.file.version.source_file, self.other.version.source_file
        self.other_name = name_of(self.other, self.file)
        self.shared_lines = self.turned_lines = 0
        """With a running balance, how many have the same day, movement and balance in both; or the opposite ones."""

    @cached_property
    def pair(self) -> OverlapPair:
        """Many overlaps are settled without it."""
        return OverlapPair(self.comparison, self.file, self.other)

    @cached_property
    def shared(self) -> SharedLines | None:
        if not (balance := self.feed.balance) or self.feed.key:
            return None
        return SharedLines(self.comparison.store, balance.column, self.file, self.other)

    def step_back(self) -> str | None:
        """The one rule that also holds between files that share no day."""
        if not (self.other.is_in_force and self.shared) or self._are_from_earlier_release:
            return None
        return StepBack(self.comparison, self.shared, self.decisions, self.merged).endings()

    def endings(self) -> str | None:
        """Raises `Held` unless the case is plain or answered."""
        apart = self.answers.meant(Action.ADD)
        if stepped_back := self.step_back():
            return stepped_back
        if are_downloads(self.feed, self.file, self.other):
            return self._between_statements()
        if (
            not (self.feed.key or self.feed.restated_by or self.is_by_period)
            and self.answers.answered(OverlapDoubt.REPEATS_RECORDS, may_add_again=False, fitting=()) == apart
        ):
            if (own := self.decisions.own(OverlapDoubt, [self.other])) and is_about(own, [self.other]):
                self.decisions.is_added_to_its_like |= self._is_mostly_repeated
            return None
        if shared := self.shared:
            if shared.are_other_accounts and self.feed.day and self.feed.totals:
                return self._between_statements()
            if shared.make_one_chain and not self.decisions.answers.given(self.file.version, OverlapDoubt):
                return shared.endings()
            self.shared_lines, self.turned_lines = shared.count, shared.turned()
        if self.is_by_period and self._period_winner() == "new" and is_spent(self.comparison, self.file, self.other):
            return None
        pair = self.pair
        origins = pair.origins()
        is_later = {since: self._is_later_than(self.files[since]) for since in origins}
        if doubt := self._doubt(is_unordered=any(origins[since] and is_later[since] is None for since in origins)):
            resolution = self.answers.answered(doubt.kind, not self._is_pasted(), self._fitting_answers(doubt.kind))
            if resolution and not (resolution == apart and pair.shared_keys):
                self.decisions.is_added_to_its_like |= resolution == apart and self._is_mostly_repeated
                return pair.endings(resolution)
            raise self.answers.question(doubt, pair.endings, may_add=not pair.shared_keys)
        if self.is_by_period:
            return pair.endings(Resolution(self._period_winner(), "days"))
        old_wins = is_among("old.since", (since for since in origins if is_later[since] is False))
        return pair.endings(Resolution(None, "declared"), old_wins)

    def _between_statements(self) -> str:
        entries = SharedEntries(self.comparison, self.file, self.other)
        if not (doubt := entries.doubt(self.other_name)):
            return entries.endings(self.answers.meant(Action.MERGE))
        if resolution := self.answers.answered(doubt[0]):
            return entries.endings(resolution)
        raise self.answers.question(Doubt(*doubt), entries.endings, may_add=True)

    def _doubt(self, is_unordered: bool) -> Doubt | None:
        pair, other, key = self.pair, self.other_name, listed(self.feed.key)
        if pair.unlike:
            return Doubt(
                OverlapDoubt.WRONG_KEY,
                f"has {counted(pair.unlike, 'record')} with the same {key} as quite different ones in {other}. "
                f"The key may be wrong: if {key} can repeat, add a column to the key in business.py",
            )
        if pair.unpadded:
            records = counted(pair.unpadded, "record")
            return Doubt(
                OverlapDoubt.WRONG_KEY, f"has {records} with the same {key} as in {other}, but for leading zeros"
            )
        if self._has_numbers_again():
            return Doubt(
                OverlapDoubt.WRONG_KEY,
                f"has {counted(pair.redated, 'record')} with the same {key} as ones of other days in {other}. "
                f"The key may be wrong: if {key} starts again, add the day to the key in business.py",
            )
        if pair.redated and not self._are_from_earlier_release and (turned := self.comparison.turned_dates(other)):
            return Doubt(OverlapDoubt.NO_ORDER, turned)
        if pair.contested:
            records = counted(pair.contested, "record")
            return Doubt(
                OverlapDoubt.WRONG_KEY,
                f"has {records} that could correct more than one in {other}. The key may be wrong",
            )
        if self.is_by_period:
            return self._period_doubt()
        if not self._is_one_source():
            return Doubt(
                OverlapDoubt.WRONG_KEY,
                f"has records with the same {key} as ones in {other}, and other values. If these are two shops or "
                "tills, take theirs from the file's name with from_name in a layout, and add it to the key",
            )
        if is_unordered:
            return self._order_doubt()
        if undone := self._undone():
            return Doubt(OverlapDoubt.NO_ORDER, f"would undo {counted(undone, 'change')} that {other} has made")
        return self._deletion_doubt() if self.feed.key else self._likeness_doubt()

    def _fitting_answers(self, kind: OverlapDoubt) -> set[Action]:
        """With no key, `merge` fits two downloads that are mostly the same, and `add` two tills that are not."""
        if self.feed.key or kind not in (OverlapDoubt.REPEATS_RECORDS, OverlapDoubt.CHANGES_RECORDS):
            return set(Action)
        if not self._is_mostly_repeated:
            return {Action.ADD}
        unfit = {Action.ADD: not self.decisions.is_added_to_its_like, Action.MERGE: self.pair.near}
        return {action for action in Action if not unfit.get(action)}

    @cached_property
    def _is_mostly_repeated(self) -> bool:
        fewest = min(self.pair.unmatched_on_shared_days("old"), self.pair.unmatched_on_shared_days("new"))
        return is_most(self.pair.equal + self.pair.near, fewest)

    def _is_pasted(self) -> bool:
        """Whether most of what a version brings is in the other file. Two tills share a row only now and then."""
        news = "new_records where is_good and since = file_id"
        return self.pair.equal >= FEWEST_ROWS and is_most(self.pair.equal, self.comparison.count(news))

    def _undone(self) -> int:
        """A copy of an old download has a new time, and would take back what has changed since."""
        if not self.feed.key or self.is_related or self.file.is_from_earlier_release:
            return 0
        others = (file for file in self.files.values() if file.merged_as and file not in (*self.ours, self.other))
        return self.pair.undone(others) if self._is_later_than(self.other) else 0

    def _is_one_source(self) -> bool:
        """Whether a record with the same key can be taken for the same record."""
        if not self.feed.key or self.feed.rolling or self.is_related or self._are_from_earlier_release:
            return True
        (changed, agreeing, disagreeing), unchanged = self.pair.changed_by_key(), self.comparison.count("twins")
        is_repeated = changed == agreeing or is_most(unchanged, unchanged + changed)
        return is_repeated or (are_named_as_a_series(*self.paths) and not disagreeing)

    @property
    def _are_from_earlier_release(self) -> bool:
        return self.file.is_from_earlier_release and self.other.is_from_earlier_release

    def _has_numbers_again(self) -> bool:
        """Rent and subscriptions are alike from month to month, so only their days show a key starting again."""
        if self.pair.redated < 2 or self.feed.dates_get_fixed or self.comparison.count("twins"):
            return False
        return is_most(self.pair.redated, self.comparison.count("old_records where is_good"))

    def _order_doubt(self) -> Doubt:
        return Doubt(
            OverlapDoubt.NO_ORDER,
            f"disagrees with {self.other_name}, and neither names nor times tell which is the later",
        )

    def _deletion_doubt(self) -> Doubt | None:
        """A second download of the same export that lacks a record may mean that it was deleted."""
        is_copy = are_named_as_copies(*self.paths)
        if len(self.ours) > 1:
            return self._deleted_copy_doubt()
        if not (is_copy or len(set(map(name_pattern, self.paths))) == 1):
            return None
        later: Side = "old" if self._is_later_than(self.other) is False else "new"
        earlier = opposite(later)
        # Two downloads may well each have part of the day where they meet. A copy is of the whole.
        edges = () if is_copy else (moment.date() for moment in self.pair.spans[later] or ())
        inside = f"is_good and is_live and {self.pair.in_period_of(later)} and not {is_among('day', edges)}"
        equal = self.comparison.count(f"{earlier}_records semi join twins on {earlier}_id = id where {inside}")
        is_repeated = is_most(equal, self.comparison.count(f"{earlier}_records where {inside}"))
        if not (is_repeated and (lacking := self.comparison.lacking(earlier, inside))):
            return None
        lacks = f"lacks {lacking:,} of them" if later == "new" else f"has {lacking:,} more for the same days"
        return Doubt(OverlapDoubt.LACKS_RECORDS, f"repeats most records of {self.other_name}, but {lacks}")

    def _deleted_copy_doubt(self) -> Doubt | None:
        """A version may drop a record that counts from a second download of it, where it would stay for ever."""
        is_copy = not self.is_related and are_named_as_copies(self.ours[0].version.source_file, self.paths[1])
        is_whole_and_later = self.file.merged_as == Action.REPLACE and self._is_later_than(self.other) is not False
        if not (is_copy and is_whole_and_later) or self._are_from_earlier_release or self.answers.earlier_answer():
            return None
        dropped = f"old_left anti join new_records using (key) where is_good and {self.pair.in_period_of('new')}"
        if not (lacking := self.comparison.count(dropped)):
            return None
        records = counted(lacking, "record")
        return Doubt(OverlapDoubt.LACKS_RECORDS, f"lacks {records} that {self.other_name} has for the same days")

    def _likeness_doubt(self) -> Doubt | None:
        pair, old, new = self.pair, self.pair.spans["old"], self.pair.spans["new"]
        if self.turned_lines:
            turned = f"has {counted(self.turned_lines, 'line')} of {self.other_name} with all signs turned round"
            return Doubt(OverlapDoubt.OTHER_ACCOUNT, f"{turned}. If it is one account, save it with the usual signs")
        if self.shared_lines:
            shared = f"shares {counted(self.shared_lines, 'line')} with {self.other_name}"
            return Doubt(OverlapDoubt.CHANGES_RECORDS, f"{shared}, but the balances of the two don't make one chain")
        if self.is_related and old and new and (old.last < new.first or new.last < old.first):
            return None
        fewest = min(pair.unmatched_on_shared_days("old"), pair.unmatched_on_shared_days("new"))
        # Files that their names give different values, such as a shop, differ in that one value by design.
        alike = pair.equal + pair.near * (self.file.constants == self.other.constants or self._are_from_earlier_release)
        shares_a_row = pair.equal and not self._are_from_earlier_release
        if shares_a_row or (alike and not is_under_half(alike, fewest)):
            changed = f", {pair.near:,} with one value changed" if pair.near else ""
            also = f"that {'is' if alike == 1 else 'are'} also in {self.other_name}{changed}"
            return Doubt(
                OverlapDoubt.CHANGES_RECORDS if pair.near else OverlapDoubt.REPEATS_RECORDS,
                f"has {counted(alike, 'record')} {also}",
            )
        if fewest and not self.is_related and are_named_as_copies(*self.paths):
            return Doubt(
                OverlapDoubt.CHANGES_RECORDS,
                f"is named like a copy of {self.other_name}, with other records on its days",
            )
        return None

    def _period_doubt(self) -> Doubt | None:
        if winner := self._period_winner():
            return period_doubt(self.pair, winner, self.is_related or are_named_as_a_series(*self.paths))
        return self._order_doubt() if differ_within_period(self.pair) else None

    def _period_winner(self) -> Side | None:
        is_later, original = self._is_later_than(self.other), self.file
        for earlier in reversed(self.ours[:-1]):
            if original.merged_as != Action.REPLACE:
                break
            original = earlier
        if is_later and not self.is_related and later_of(original.version, self.other.version) is not original.version:
            return None  # An old download that is saved again is later than the other in part only.
        return None if is_later is None else "new" if is_later else "old"

    def _is_later_than(self, other: File) -> bool | None:
        if other.logical_file == self.file.logical_file:
            return True
        later = later_of(self.file.version, other.version)
        return None if later is None else later is self.file.version
