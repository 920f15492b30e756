"""What people decide about files, rows and names."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from pipeline_assets.decisions.aliases import Alias
from pipeline_assets.decisions.fixes import Fix
from pipeline_assets.decisions.questions import Question
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.errors import UsageError
from pipeline_assets.metrics.queries import as_list
from pipeline_assets.service.books.base import Names
from pipeline_assets.service.books.queries import Queries
from pipeline_assets.service.dagster_storage import finish_erasing
from pipeline_assets.service.deciding.author import author, storable
from pipeline_assets.service.files import source_file_of
from pipeline_assets.service.reading import drafting_in_todays_format, in_todays_format
from pipeline_assets.storage.snapshots import published_state
from pipeline_assets.storage.table_state import mark_everything_stale
from pipeline_assets.storage.writing.drafts import amending

if TYPE_CHECKING:
    import polars as pl

    from pipeline_assets.service.deciding.taking_back import Decision
    from pipeline_assets.service.erase import ErasurePlan


class Decisions(Queries):
    @explained()
    def questions(self) -> list[Question]:
        """Those that have no answer yet."""
        from pipeline_assets.service.deciding.answers import open_questions

        if not (context := self.context).database.exists():
            return []
        with in_todays_format(context, self.log) as warehouse:
            return open_questions(warehouse, context)

    @explained()
    def question(self, file: str, version: int | None = None, answer: str | None = None) -> Question:
        """The oldest that is open about a file, or the one that this answer is to."""
        from pipeline_assets.service.deciding.answers import question_about

        with in_todays_format(context := self.context, self.log) as warehouse:
            return question_about(warehouse, context, source_file_of(self.home, file), version, answer)

    @explained()
    def decide(self, file: str, answer: str, *, always: bool = False, version: int | None = None) -> None:
        """The next run acts on it."""
        from pipeline_assets.service.deciding.answers import answer_question

        question = self.question(file, version, answer.lower())
        with in_todays_format(context := self.context, self.log) as warehouse:
            answer_question(context, question, answer.lower(), always, storable(warehouse, context)(author(self.by)))

    @explained()
    def expect(self, file: str, version: int | None = None, /, **totals: object) -> None:
        """What a file adds up to on paper, such as `amount="1234.50"` or `rows=40`. The next run holds it to that."""
        from pipeline_assets.service.deciding.answers import expect_totals

        with (in_todays_format if (context := self.context).database.exists() else published_state)(
            context, self.log
        ) as warehouse:
            expect_totals(warehouse, context, source_file_of(self.home, file), version, totals, author(self.by))

    @explained()
    def fix(
        self,
        place: str,
        values: Mapping[str, object] = {},
        *,
        drop: bool = False,
        why: str = "",
        sheet: str = "",
        column: str = "",
        version: int | None = None,
    ) -> Fix:
        """Gives the row at a place such as `shop/sales/march.csv:3` other values, or drops it, from the next run on."""
        from pipeline_assets.service.deciding.fixes import SourceRow, trial_for

        if drop == bool(values):
            raise UsageError("Give either new values, as in amount=20, or --drop.")
        with trial_for(context := self.context, at := self._place(place, sheet, version, column), self.log) as trial:
            return SourceRow(trial, context, at).fix(values, author(self.by), why)

    @explained()
    def undo_fix(self, place: str, *, sheet: str = "", column: str = "", version: int | None = None) -> list[Fix]:
        from pipeline_assets.service.deciding.fixes import trial_for, undo_fixes

        with trial_for(context := self.context, at := self._place(place, sheet, version, column), self.log) as trial:
            return undo_fixes(trial, context, at)

    def fixes(self) -> "pl.DataFrame":
        return self.query(self.fixes_sql())

    @explained()
    def fixes_sql(self) -> str:
        from pipeline_assets.service.deciding.listing import fixes_sql

        with in_todays_format(context := self.context, self.log) as warehouse:
            return fixes_sql(warehouse, context)

    @explained()
    def alias(self, name: str, other: str, *, different: bool = False) -> Alias:
        """Makes `name` the `other` in every column of names, from the next run on. Or notes that they are two."""
        from pipeline_assets.service.deciding.aliases import make_alias

        with in_todays_format(context := self.context, self.log) as warehouse:
            return make_alias(warehouse, context, name, other, different, author(self.by))

    @explained()
    def undo_alias(self, name: str, other: str | None = None) -> list[Alias]:
        from pipeline_assets.service.deciding.aliases import undo_alias

        return undo_alias(self.context, name, other)

    def similar_names(self) -> "pl.DataFrame":
        """Pairs that may be one name, and why."""
        return self.query(self.similar_names_sql())

    @explained()
    def similar_names_sql(self) -> str:
        from pipeline_assets.service.deciding.aliases import suggestions_sql

        with in_todays_format(context := self.context, self.log) as warehouse:
            return suggestions_sql(warehouse, context)

    @explained()
    def decisions(self) -> "list[Decision]":
        """Every answer, total from paper, fix and alias, with who made it and when."""
        from pipeline_assets.service.deciding.taking_back import decisions_of

        return decisions_of(self.context)

    @explained()
    def take_back(self, decision_id: str) -> "Decision":
        """The next run gives the figures from before it."""
        from pipeline_assets.service.deciding.taking_back import take_back

        return take_back(self.context, decision_id)

    @explained()
    def forget(self, file: str, version: int | None = None, *, undo: bool = False) -> int:
        """Stops a file from counting, from the next run until its bytes change. Gives how many versions it has."""
        from pipeline_assets.ingest.forget import forget

        with amending(context := self.context, self.log) as warehouse:
            return forget(warehouse, context, source_file_of(self.home, file), version, undo)

    @explained()
    def erase(
        self, *, files: Names = (), values: Names = (), confirm: "Callable[[ErasurePlan], bool]" = lambda _: True
    ) -> "ErasurePlan":
        """For good. `confirm` is shown the plan first."""
        from pipeline_assets.service.erase import carry_out, plan_erasure

        if not files and not values:
            raise UsageError("Say what to erase, with --file FILE or --value TEXT.")
        with drafting_in_todays_format(context := self.context, self.log) as draft:
            plan = plan_erasure(draft, [source_file_of(self.home, file) for file in as_list(files)], as_list(values))
            if not confirm(plan):
                raise UsageError("Nothing was erased. Add --yes to go ahead without being asked.")
            carry_out(draft, plan, self.progress)
        finish_erasing(context)
        return plan

    @explained()
    def rekey(self) -> None:
        """Accepts a new mask key. Names in files that are gone keep their old ids."""
        from pipeline_assets.ingest.pii.mask_key import adopt_key

        context = self.context
        if not any(feed.is_private for feed in context.business.feeds):
            raise UsageError(f"{self.business} masks nothing, so it has no key.")
        with amending(context, self.log) as warehouse:
            adopt_key(warehouse, context)
            mark_everything_stale(warehouse)
