"""The question about two files that share records, and what each answer to it means."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from pipeline_assets.decisions.answers import Answer
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.doubts import OverlapDoubt
from pipeline_assets.merge.files import File
from pipeline_assets.merge.overlaps.pair import Resolution, opposite, replaces_its_period
from pipeline_assets.merge.questions import Decisions, Held, held, is_about, name_of

_LIKENESS = (OverlapDoubt.REPEATS_RECORDS, OverlapDoubt.CHANGES_RECORDS)
"""An answer for all files to one of these may settle the other."""


class Doubt(NamedTuple):
    kind: OverlapDoubt
    situation: str


class OverlapAnswers:
    def __init__(
        self, comparison: Comparison, decisions: Decisions, other: File, ours: Sequence[File], theirs: Sequence[File]
    ) -> None:
        """`ours` are the versions of the new file, which is the last of them, and `theirs` those of the other."""
        self.comparison, self.feed, self.decisions = comparison, comparison.feed, decisions
        self.file, self.other, self.ours, self.theirs = ours[-1], other, ours, theirs
        self.is_by_period = replaces_its_period(self.feed, self.file)
        self.is_related = self.file.logical_file == other.logical_file

    def answered(
        self, kind: str, may_add_again: bool = True, fitting: Collection[str] = tuple(Action)
    ) -> Resolution | None:
        """By an answer about these two files, about earlier versions of them, or about all that are named so.

        One about this file and a third holds here too, if it is among the `fitting` ones.
        """
        decisions, other, is_likeness = self.decisions, [self.other], kind in _LIKENESS
        own = decisions.own(OverlapDoubt, other)
        if own and is_about(own, other):
            return self.meant(own.answer)
        if answer := decisions.theirs(OverlapDoubt, other):
            winner, reach = self.meant(answer.answer)
            return Resolution(winner and opposite(winner), reach)
        for answer in decisions.answers.given(self.file.version, OverlapDoubt):
            is_for_any = not answer.other_sha256 or self.file.is_from_earlier_release
            if kind != OverlapDoubt.OTHER_ACCOUNT and (is_for_any or answer.answer in fitting):
                # Nobody has seen what replacing all of this other file would take.
                return self.meant(Action.REPLACE_DAYS if answer.answer == Action.REPLACE else answer.answer)
        if is_likeness and self.is_related:
            if any(file.merged_as == Action.ADD for file in self.ours if file.position > self.other.position):
                return self.meant(Action.ADD)
            if kind == OverlapDoubt.REPEATS_RECORDS or self.feed.withdraws == "never":
                return self.meant(Action.MERGE)
        earlier = decisions.note(self.earlier_answer()) if is_likeness else None
        if earlier and earlier.answer == Action.ADD and not (may_add_again or self.file.is_from_earlier_release):
            earlier = None
        answer = earlier or decisions.given_always([kind, *(_LIKENESS if is_likeness else ())], other)
        would_double = answer and answer.answer == Action.MERGE and kind == OverlapDoubt.CHANGES_RECORDS
        if not answer or (would_double and (earlier or answer.question != kind)):
            return None
        return self.meant(answer.answer)

    def earlier_answer(self) -> Answer | None:
        given = self.decisions.between(list(OverlapDoubt), self.ours, self.theirs)
        return next((answer for answer in given if answer.answer in (Action.ADD, Action.MERGE)), None)

    def meant(self, answer: str) -> Resolution:
        is_by_period = self.is_by_period
        return {
            Action.ADD: Resolution(None, "nothing"),
            Action.MERGE: Resolution("new", "equal"),
            Action.REPLACE_DAYS: Resolution("new", "days"),
            Action.REPLACE: Resolution("new", "days" if is_by_period else "all"),
            Action.OLDER: Resolution("old", "equal" if self.feed.key and not is_by_period else "days"),
        }[Action(answer)]

    def question(self, doubt: Doubt, endings_of: Callable[[Resolution], str], may_add: bool) -> Held:
        folder, other = self.feed.folder, name_of(self.other, self.file)
        things = folder.replace("-", " ") if folder.endswith("s") else "records"
        meanings: dict[str, str] = {
            Action.MERGE: f"If it is a newer download of the same {things}",
            Action.ADD: f"If they are different {things}",
            Action.REPLACE: f"If it takes the place of all of {other}",
            Action.REPLACE_DAYS: "If it is complete for the days that it covers",
            Action.OLDER: f"If {other} is the newer one",
        }
        if doubt.kind in (OverlapDoubt.LACKS_IN_PERIOD, OverlapDoubt.LACKS_RECORDS):
            meanings[Action.MERGE] = "If it is only a part, and the rest should stay"
        # A merge would keep both rows of a changed pair.
        if doubt.kind == OverlapDoubt.CHANGES_RECORDS and not self.feed.key:
            meanings[Action.MERGE] = f"If only the equal ones are the same {things}"
            meanings[Action.REPLACE_DAYS] = "If it is a newer download, and complete for its days"
        if self.is_by_period:
            meanings[Action.REPLACE] = meanings[Action.REPLACE_DAYS]
        if not may_add:
            del meanings[Action.ADD]

        def endings(answer: str) -> str:
            return endings_of(self.meant(answer))

        situation = f"{name_of(self.file, self.other)} {doubt.situation}."
        return held(self.comparison, self.file, [self.other], doubt.kind, situation, meanings, endings)
