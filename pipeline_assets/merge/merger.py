"""Taking a feed's files one by one: each against its earlier version, and then against the files that it overlaps."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial

import duckdb

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.questions import PROOF, SENDER, Question
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import TWINS, Comparison
from pipeline_assets.merge.dispositions import Dispositions
from pipeline_assets.merge.doubts import OverlapDoubt, VersionDoubt
from pipeline_assets.merge.files import File, files_in_order
from pipeline_assets.merge.fixed_rows import end_dropped, tells_equal_rows_apart
from pipeline_assets.merge.likeness import Likeness
from pipeline_assets.merge.overlaps.neighbours import Neighbours
from pipeline_assets.merge.overlaps.rules import OverlapRules
from pipeline_assets.merge.overlaps.steps_back import seams_of
from pipeline_assets.merge.questions import Decisions, Held
from pipeline_assets.merge.repeats import REPEATS, Repeats
from pipeline_assets.merge.senders import Senders
from pipeline_assets.merge.versions.lineage import lineage_of
from pipeline_assets.merge.versions.pair import VersionPair
from pipeline_assets.merge.versions.rules import VersionRules
from pipeline_assets.merge.versions.snapshots import PlainSnapshots
from pipeline_assets.merge.within_file import (
    close_open_records,
    end_passed_over,
    end_repeated_keys,
    end_unbooked,
    quote_conflicts,
    reopen_records,
)
from pipeline_assets.progress import Progress
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.tables import STEP_BACK, dispositions_table, news_table, unchanged_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.facts import is_from_earlier_release
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet


class Merger:
    """A new file is merged into what stands. After any other change, all files are merged again in their order."""

    def __init__(
        self,
        store: TypedStore,
        answers: Answers,
        ledger: Sequence[Version],
        readable: Sequence[Version],
        sheets: Mapping[int, StagedSheet],
        sheets_before: Mapping[int, StagedSheet],
        unique_sheets: Collection[int],
    ) -> None:
        """No key repeats within any one of `unique_sheets`."""
        self.unique_sheets = unique_sheets
        self.store, self.answers, self.sheets = store, answers, sheets
        self.warehouse, self.feed = warehouse, feed = store.warehouse, store.feed
        self.files = files_in_order(feed, ledger, readable, sheets)
        for file in self.files:
            file.is_from_earlier_release = is_from_earlier_release(warehouse, file.version)
        self.by_id = {file.version.id: file for file in self.files}
        self.merged_before = sorted((s for s in sheets_before.values() if s.merged_as), key=lambda s: s.merge_position)
        self.counted_before = {sheet.file_id for sheet in self.merged_before}
        self.likeness = Likeness(feed)
        self.comparison = Comparison(store, self.likeness)
        self.dispositions, self.senders = Dispositions(warehouse, feed, sheets), Senders(store, sheets)
        self.unique_days: set[date] = set()
        """Days on which no key can repeat, since one file has them and its keys were just probed."""

    def run(self, progress: Progress, afresh: bool = False) -> dict[int, Question]:
        """Returns the question of each version that is held, by its id."""
        late_originals: dict[int, Question] = {}
        if afresh or not self._is_earlier_merge_valid():
            self._start_again()
        if not (new := [file for file in self.files if not file.merged_as]):
            return {}
        reopen_records(self.store)
        while (questions := self._merge_new_files(late_originals, progress)) is None:
            self._start_again()
        close_open_records(self.store, self.likeness, self.files)
        end_passed_over(self.store, self.files)
        quote_conflicts(self.store, self.files)
        if self.feed.is_key_local_to_day and not self.feed.closed_by:
            holders = Counter(day for file in self.files if file.is_in_force for day in file.days)
            self.unique_days = {day for file in new if file.is_in_force for day in file.days if holders[day] == 1}
        return late_originals | questions

    def questions_without_records(self, versions: Iterable[Version]) -> dict[int, Question]:
        """A file that has nothing to merge can still withdraw records, by the rows that `keep` leaves out."""
        questions = {}
        for file in (File(version, [], "") for version in versions if not version.records):
            try:
                self.senders.guard_keys(file, Decisions(self.answers, file))
            except Held as held:
                questions[file.version.id] = held.question
        return questions

    def _is_earlier_merge_valid(self) -> bool:
        """Whether all that was merged is as it was, with the same order and answers, and nothing goes before it."""
        merged = [file for file in self.files if file.merged_as]
        before = list(dict.fromkeys(sheet.file_id for sheet in self.merged_before))
        if [file.version.id for file in merged] != before or not all(s.merged_as for f in merged for s in f.sheets):
            return False
        last = {self._logical_file(file): file.position for file in merged}
        if any(not file.merged_as and file.position < last.get(self._logical_file(file), 0) for file in self.files):
            return False
        known = {answer.id for answer in self.answers.all}
        return all(
            self._dependencies(file) <= set(file.sheets[0].merged_with) <= known | {file.logical_file}
            for file in merged
        )

    def _dependencies(self, file: File) -> set[str]:
        """Its logical file and the ids of its answers. If they change, it is merged again."""
        given = self.answers.given(file.version, [*VersionDoubt, *OverlapDoubt, STEP_BACK, REPEATS, PROOF, SENDER])
        always = self.answers.given_always(PROOF, file.version)
        return {file.logical_file, *(answer.id for answer in filter(None, [*given, always]))}

    def _logical_file(self, file: File) -> str:
        """Every snapshot of a list is a version of the one before."""
        return "" if self.feed.withdraws == "all" else file.logical_file

    def _start_again(self) -> None:
        for table in (dispositions_table, unchanged_table, news_table):
            self.warehouse.execute(f"delete from {table(self.feed)}")
        for sheet in self.sheets.values():
            sheet.merged_as, sheet.merge_position, sheet.merged_with, sheet.ended_by = "", 0, [], None

    def _merge_new_files(self, late_originals: dict[int, Question], progress: Progress) -> dict[int, Question] | None:
        """None if it has added to `late_originals`, which are held, and has to start again."""
        new = [file for file in self.files if not file.merged_as and file.version.id not in late_originals]
        new_sheets = is_among("sheet_id", (sheet_id for file in new for sheet_id in file.sheet_ids))
        self.warehouse.execute(f"delete from {dispositions_table(self.feed)} where {new_sheets}")
        end_unbooked(self.store, new)
        if tells_equal_rows_apart(self.feed):
            end_dropped(self.warehouse, self.feed, (sheet_id for file in new for sheet_id in file.sheet_ids))
        unprobed = [file for file in new if len(file.sheets) > 1 or file.sheet_ids[0] not in self.unique_sheets]
        end_repeated_keys(self.store, self.likeness, unprobed)
        self.neighbours = Neighbours(self.store, self.likeness, self.files)
        self.seams = seams_of(self.comparison, self.files)
        self.snapshots = PlainSnapshots(self.comparison, self.files)
        self.merged: dict[str, list[File]] = defaultdict(list)
        for file in (file for file in self.files if file.merged_as):
            self.merged[self._logical_file(file)].append(file)
        position, questions = max((sheet.merge_position for sheet in self.sheets.values()), default=0), {}
        for done, file in enumerate(new):
            progress(f"Merging {self.feed.folder}", done, len(new))
            try:
                self._merge_or_undo(file, position + done + 1)
                self.merged[self._logical_file(file)].append(file)
            except Held as held:
                if newcomer := self._late_original(file, held):
                    late_originals[newcomer.version.id] = _turned_round(held.question, newcomer, file)
                    return None
                questions[file.version.id] = held.question
        return questions

    def _merge_or_undo(self, file: File, position: int) -> None:
        decisions, earlier = Decisions(self.answers, file), self.merged[self._logical_file(file)]
        self.senders.guard_keys(file, decisions)
        file.is_being_merged = True
        repeats = Repeats(self.comparison, file, decisions, earlier)
        if replaced := self._plainly_replaced(file, earlier, decisions):
            self.snapshots.replace(replaced, file)
            _mark(file, Action.REPLACE)
        elif earlier or repeats.are_possible or self.feed.withdraws == "all" or self._meets_others(file):
            endings = {sheet_id: sheet.ended_by for sheet_id, sheet in self.sheets.items()}
            try:
                with self.warehouse.transaction():
                    if repeats.are_possible:
                        repeats.settle()
                    self._merge(file, earlier, decisions)
            except Held:
                _mark(file, "")
                for sheet_id, ended_by in endings.items():
                    self.sheets[sheet_id].ended_by = ended_by
                self.neighbours.invalidate()
                raise
        else:
            _mark(file, Action.FIRST)
        for sheet in file.sheets:
            sheet.merge_position, sheet.merged_with = position, sorted(decisions.used | self._dependencies(file))
        file.is_being_merged = False

    def _meets_others(self, file: File) -> bool:
        return bool(self.seams[file] or self.neighbours.of(file, []))

    def _plainly_replaced(self, file: File, earlier: list[File], decisions: Decisions) -> File | None:
        """The one snapshot in force, if no answer, sender or doubt stands in the new one's way."""
        base = [other for other in earlier if other.is_in_force] if self.feed.withdraws == "all" else []
        if len(base) != 1 or self.senders.folder_of(file.version.source_file):
            return None
        is_answered = decisions.own(VersionDoubt, base) or decisions.theirs(VersionDoubt, base)
        return base[0] if not is_answered and self.snapshots.is_plain(base[0], file) else None

    def _merge(self, file: File, earlier: list[File], decisions: Decisions) -> None:
        action, compared = Action.FIRST, []
        if lineage := lineage_of(self.feed, file, earlier):
            pair = VersionPair(self.comparison, file, lineage)
            action, endings = VersionRules(pair, decisions, partial(self._is_referred_to, file)).verdict()
            self.senders.guard_endings(file, decisions, endings)
            revivals = self.dispositions.revivals
            if action not in (Action.ADD, Action.OLDER, Action.PERIOD) and self.feed.withdraws != "all":
                unchanged = f"select new.sheet_id, new.line, old.since from {TWINS}"
                self.warehouse.execute(f"insert into {unchanged_table(self.feed)} {unchanged}")
            self.dispositions.record(
                endings, file.sheet_ids[0] if action != Action.OLDER else pair.base[-1].sheet_ids[0]
            )
            if self.dispositions.revivals > revivals:
                self.neighbours.invalidate()
            if action != Action.PERIOD:
                compared = [*pair.base, *(f for f in pair.companions if self.feed.key or f in pair.amending)]
        _mark(file, action)
        if self.feed.withdraws == "all":
            self._note_news(file, action)
            return
        neighbours = self.neighbours.of(file, compared)
        for other in dict.fromkeys([*neighbours, *self.seams[file]]):
            rules = OverlapRules(self.comparison, file, other, decisions, self.by_id, self.merged)
            if file.is_in_force and (overlapping := rules.endings() if other in neighbours else rules.step_back()):
                self.senders.guard_endings(file, decisions, overlapping)
                self.dispositions.record(overlapping, file.sheet_ids[0])

    def _note_news(self, file: File, action: Action) -> None:
        if action == Action.FIRST:
            self.comparison.load("new_records", [file])
        news = "new_records" if action in (Action.FIRST, Action.ADD) else "new_left"
        self.warehouse.execute(f"insert into {news_table(self.feed)} select sheet_id, line from {news} where is_good")

    def _late_original(self, file: File, held: Held) -> File | None:
        """A file that counts is not held for the sake of a late original that goes before it. That one is held."""
        if file.version.id not in self.counted_before or held.question.kind not in set(VersionDoubt):
            return None
        new = (other for other in held.others if other.version.id not in self.counted_before)
        return next((other for other in new if not self.answers.given(other.version, VersionDoubt)), None)

    def _is_referred_to(self, file: File, lacking: str) -> bool:
        """Whether another feed's staged records name one of these. It was asked when the file came, if ever."""
        feeds, staged = self.store.context.business.feeds, self.warehouse.relations()
        referring = [
            (f, c) for f in feeds for c in f.references if c.to == self.feed.suffix and f"stg_{f.suffix}" in staged
        ]
        for feed, column in referring if file.version.id not in self.counted_before else ():
            # On a connection of its own, since the table may be unreadable until this run has rebuilt it.
            with suppress(duckdb.Error), self.warehouse.read_only() as reader:
                named = f"try_cast({quoted(column.name)} as {self.feed.column(self.feed.key[0]).sql_type})"
                keys = is_among(f"hash({named})", self.warehouse.column(f"select key from {lacking}"))
                if reader.value(f"select 1 from stg_{feed.suffix} where {keys} limit 1"):
                    return True
        return False


def _mark(file: File, action: str) -> None:
    for sheet in file.sheets:
        sheet.merged_as = str(action)


def _turned_round(question: Question, newcomer: File, file: File) -> Question:
    """The same question, put about the earlier of the two files."""
    options = [
        o._replace(answer=Action.OLDER if o.answer == Action.REPLACE else o.answer)
        for o in question.options
        if o.answer != Action.OLDER
    ]
    ours, theirs = newcomer.version, file.version
    return replace(
        question,
        source_file=ours.source_file,
        version=ours.version,
        sha256=ours.sha256,
        situation=f"{ours.label} has come late. {question.situation}",
        options=options,
        others={theirs.sha256: theirs.source_file},
        accepted=[option.answer for option in options],
    )
