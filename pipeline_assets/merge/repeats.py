"""A file that repeats itself: a sheet, or a block of rows. With no key, they could be copies or other records."""

from collections.abc import Sequence
from datetime import date

from pipeline_assets.decisions.answers import Answer
from pipeline_assets.decisions.questions import Option, Question
from pipeline_assets.merge.actions import Action
from pipeline_assets.merge.comparison import Comparison
from pipeline_assets.merge.files import File
from pipeline_assets.merge.questions import Decisions, Held
from pipeline_assets.merge.shares import is_most
from pipeline_assets.sql import is_among
from pipeline_assets.staging.pasted import FEWEST_ROWS
from pipeline_assets.staging.tables import dispositions_table
from pipeline_assets.storage.ledger import Proof
from pipeline_assets.wording import counted

REPEATS = "repeats"


class Repeats:
    def __init__(self, comparison: Comparison, file: File, decisions: Decisions, earlier: Sequence[File]) -> None:
        self.comparison, self.warehouse, self.feed, self.file = comparison, comparison.warehouse, comparison.feed, file
        self.decisions, self.earlier = decisions, earlier
        is_open = not (self.feed.key or file.is_from_earlier_release)
        self._has_sheets = is_open and not self.feed.restated_by and self._has_unnamed_sheets()
        # One total, or one chain of balances, shows that both copies belong. A block may be pasted with its total.
        has_one_claim = self.feed.balance or all(sheet.set_aside <= 1 for sheet in file.version.sheets)
        is_open &= not (file.version.proof == Proof.PROVED and has_one_claim)
        self._pastes = _pastes(file) if is_open else []
        self._past_days, self._growth = _growth(earlier[-1], file) if is_open and earlier else ([], 0)
        self._answered = {f: one for f in earlier for one in decisions.answers.given(f.version, [REPEATS])[:1]}

    @property
    def are_possible(self) -> bool:
        return self._has_sheets or bool(self._pastes or self._answered) or self._growth >= FEWEST_ROWS

    def settle(self) -> None:
        """Raises `Held` unless there are none, or it is answered."""
        self.comparison.load("new_records", [self.file])
        self.warehouse.execute(
            "create or replace temp table repeats (sheet_id bigint, line integer, by_sheet bigint, by_line integer)"
        )
        if self.earlier:
            self.comparison.load("old_records", self.earlier[-1:])
        if self._answered:  # What the last version had twice and counted once may have been sorted since.
            self._add_copies(f"""
                select content, count(*) as copies from {dispositions_table(self.feed)} as ended
                join old_records as old on (old.sheet_id, old.line) = (ended.by_sheet, ended.by_line)
                where ended.disposition = 'repeated' group by 1""")
            self._end()
            self.comparison.load("new_records", [self.file])
        of_sheets = self._add_repeated_sheets() if self._has_sheets else ""
        of_rows = self._add_pasted_rows() if self._pastes else ""
        if not (of_sheets or of_rows) and self._growth >= FEWEST_ROWS:
            of_rows = self._add_doubled_rows()
        if not (situation := ", and ".join(filter(None, [of_sheets, of_rows]))):
            return
        answer = self.decisions.own([REPEATS], []) or self.decisions.given_always([REPEATS], [self.file])
        if not (answer := answer or (None if of_sheets else self._answer_about_the_same_rows())):
            raise Held(self._question(situation), [])
        if answer.answer == Action.MERGE:
            self._end()

    def _end(self) -> None:
        self.warehouse.execute(f"""
            insert into {dispositions_table(self.feed)} by name
            select distinct on (sheet_id, line) * rename (line as source_line),
                'repeated' as disposition, 'file' as scope
            from repeats;
            delete from repeats""")

    def _add_copies(self, most_sql: str) -> None:
        """Of rows that the last version had. `most_sql` gives the `copies` that each `content` may have."""
        self.warehouse.execute(f"""
            insert into repeats
            select sheet_id, line, first(sheet_id) over equal, first(line) over equal
            from new_records join ({most_sql}) using (content)
            join (select content, count(*) as counted from old_records group by 1) using (content)
            window equal as (partition by content order by id)
            qualify row_number() over equal - counted between 1 and copies""")

    def _add_doubled_rows(self) -> str:
        """As after pasting an export that overlaps, and sorting. Only days that were over can show it."""
        self._add_copies("select content, count(*) as copies from old_records where is_good group by 1")
        [(copies, different)] = self.warehouse.tuples(f"""
            select count(*), count(distinct content) from new_records semi join repeats using (sheet_id, line)
            where {is_among("day", self._past_days)}""")
        if different < FEWEST_ROWS or not is_most(copies, self._growth):
            return ""
        return f"{counted(self.comparison.count('repeats'), 'record')} that it had before now stand twice"

    def _has_unnamed_sheets(self) -> bool:
        context, has_several = self.comparison.store.context, len({sheet.name for sheet in self.file.sheets}) > 1
        return has_several and context.layout_for(self.feed, self.file.version.source_file).sheets != "*"

    def _add_repeated_sheets(self) -> str:
        sheets = {sheet.sheet_id: sheet for sheet in self.file.sheets}
        self.warehouse.execute("""
            insert into repeats
            select sheet_id, line, first(sheet_id) over equal, first(line) over equal
            from (select *, row_number() over (partition by sheet_id, content order by id) as nth from new_records)
            window equal as (partition by content, nth order by id)
            qualify row_number() over equal > 1""")
        counts = "select sheet_id, by_sheet, count(*) from repeats group by all order by 3 desc, 1"
        for sheet_id, by_sheet, count in self.warehouse.tuples(counts):
            later, first = sheets[sheet_id], sheets[by_sheet]
            # With no day, the sheets may be months that have a few rows in common, such as the rent.
            is_telling = self.feed.day or (count > 1 and is_most(count, min(later.records, first.records)))
            if later.name != first.name and is_telling:
                return f"sheet {later.name} repeats {counted(count, 'record')} of sheet {first.name}"
        self.warehouse.execute("delete from repeats")
        return ""

    def _add_pasted_rows(self) -> str:
        records = self.comparison.store.records(self.file.sheet_ids)
        lines = f"select _sheet as sheet_id, list(source_line order by source_line) as lines from {records} group by 1"
        pasted = self.warehouse.tuples(f"""
            insert into repeats
            from (
                select sheet_id, unnest(lines[copy + 1 : copy + rows]) as line,
                    sheet_id as by_sheet, unnest(lines[first + 1 : first + rows]) as by_line
                from ({lines})
                join (values {", ".join(map(str, self._pastes))}) as pastes(sheet_id, first, copy, rows)
                    using (sheet_id)
            ) as pasted
            semi join new_records using (sheet_id, line)
            semi join new_records as first on (first.sheet_id, first.line) = (pasted.by_sheet, pasted.by_line)
            returning sheet_id, line, by_line""")
        if not pasted:
            return ""
        sheet_id, line, by_line = min(pasted)
        name = next(sheet.name for sheet in self.file.sheets if sheet.sheet_id == sheet_id)
        place = f"line {line}" + f" of sheet {name}" * bool(name)
        return f"{counted(len(pasted), 'record')} from {place} on repeat those from line {by_line} on, in their order"

    def _answer_about_the_same_rows(self) -> Answer | None:
        """A file that grows keeps its block, and is asked about once."""
        ours = [paste[1:] for paste in self._pastes]
        same = (answer for file, answer in self._answered.items() if [paste[1:] for paste in _pastes(file)] == ours)
        return next(same, None) if ours else None

    def _question(self, situation: str) -> Question:
        self.warehouse.execute("create or replace temp table old_records as from new_records limit 0")
        options = []
        for answer, meaning, ending in [
            (Action.MERGE, "If they are the same records", "select sheet_id, line from repeats"),
            (Action.ADD, "If they are different ones", "select sheet_id, line from repeats limit 0"),
        ]:
            options.append(Option(answer.value, meaning, self.comparison.outcome(ending)[1]))
        version = self.file.version
        situation = f"In {version.label_in_feed}, {situation}."
        return Question(version.source_file, version.version, version.sha256, REPEATS, situation, options)


def _pastes(file: File) -> list[tuple[int, ...]]:
    return [(sheet.sheet_id, *paste) for sheet in file.sheets for paste in sheet.pastes]


def _growth(before: File, file: File) -> tuple[list[date], int]:
    """The days of the earlier version but its last, and by how many rows they have grown."""
    old, new = before.day_rows, file.day_rows
    days = sorted(before.days)[:-1]
    return days, sum(max(new[day] - old[day], 0) for day in days)
