"""The one public class. Each method imports what only it needs, so that the quick ones stay quick."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from pipeline_assets.decisions.aliases import Alias
from pipeline_assets.decisions.fixes import Fix, Place
from pipeline_assets.decisions.grants import Grant
from pipeline_assets.decisions.questions import Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.project import Project
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home, write_text
from pipeline_assets.ingest.discovery import stray_tables
from pipeline_assets.metrics.compiler import metric_catalog, metrics_sql
from pipeline_assets.metrics.queries import MetricCatalog, MetricQuery, as_day, as_list
from pipeline_assets.progress import Logger, Progress, no_op
from pipeline_assets.quality.status import Status, status_of
from pipeline_assets.service.access import LOCAL_URL, Invitation, in_force, invite, revoke
from pipeline_assets.service.dagster_storage import finish_erasing
from pipeline_assets.service.deciding.author import author, storable
from pipeline_assets.service.exports import Answer, export
from pipeline_assets.service.files import add_file, feed_in, source_file_of
from pipeline_assets.service.reading import for_users_sql, in_todays_format
from pipeline_assets.service.running import RunOptions, RunResult, fetch, fetch_and_run
from pipeline_assets.sql import all_of
from pipeline_assets.storage.drafts import amending, drafting
from pipeline_assets.storage.history import restatements_sql, runs_sql
from pipeline_assets.storage.snapshots import previous_run, published_state
from pipeline_assets.storage.table_state import mark_everything_stale
from pipeline_assets.wording import listed

if TYPE_CHECKING:
    import polars as pl

    from pipeline_assets.fetch.fetcher import Fetched
    from pipeline_assets.history.diff import Changes
    from pipeline_assets.report.saved import SavedPage
    from pipeline_assets.report.view import Overview, View
    from pipeline_assets.scaffold.interview import Prompt
    from pipeline_assets.scaffold.new import Started
    from pipeline_assets.service.deciding.taking_back import Decision
    from pipeline_assets.service.erase import ErasurePlan
    from pipeline_assets.service.model_tests.run import CaseResult
    from pipeline_assets.service.sending.fates import Fate
    from pipeline_assets.service.sending.lines import FileContents, SourceLine
    from pipeline_assets.service.sending.receiving import Receipt
    from pipeline_assets.trace.tracer import Trace

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]
Day = date | str | None


class Books:
    """One business in one home. It returns plain data, raises `PipelineError`, and never prints, prompts or exits.

    Each call reads the settings anew, and sees the newest run. `log` hears of waits, and `progress` of long work.
    """

    def __init__(
        self,
        home: PathLike,
        business: str,
        *,
        log: Logger = no_op,
        progress: Progress = no_op,
        caller: str = "Python",
        by: str | None = None,
    ) -> None:
        """Decisions are recorded as made `by` that person, or else by the system's user."""
        self.home, self.business, self.by = Home.at(home), business, by
        self.log, self.progress, self.caller = log, progress, caller
        Project(self.home).folder_of(business)

    @property
    def context(self) -> BusinessContext:
        return Project(self.home).context(self.business)

    @staticmethod
    @explained()
    def init(home: PathLike, sample: bool = False) -> None:
        """Makes a home, and overwrites nothing."""
        from pipeline_assets.scaffold.init import make_home

        make_home(Home.at(home), sample)

    @staticmethod
    @explained()
    def new(
        home: PathLike, business: str, files: Sequence[PathLike], prompt: "Prompt | None" = None, **options: Any
    ) -> "Started":
        """Starts a business from its files, or adds a feed. `options` are those of `pipeline new`."""
        from pipeline_assets.scaffold.new import start_business

        return start_business(Home.at(home), business, list(map(Path, files)), prompt, options)

    @staticmethod
    @explained()
    def profile(
        file: PathLike,
        by: str | None = None,
        encoding: str | None = None,
        header_rows: int | None = None,
        sheets: Names = (),
    ) -> dict[str, Any]:
        from pipeline_assets.readers.sheets import ReadOptions
        from pipeline_assets.scaffold.profile.table import examine_file, profile_of

        return profile_of(examine_file(Path(file), ReadOptions(encoding, as_list(sheets), header_rows)), by)

    @staticmethod
    def businesses(home: PathLike) -> list[str]:
        """The home's own, and the four that ship."""
        return list(Project(Home.at(home)).folders)

    @staticmethod
    @explained()
    def strays(home: PathLike) -> list[str]:
        """A warning for each table file in `materials/` that is in no business's folder."""
        names = Books.businesses(home)
        place = f"materials/<business>/<feed>/, for {listed(names, last='or')}"
        return [
            f"{file} is not loaded: it belongs in {place}." for file in stray_tables(Home.at(home).materials, names)
        ]

    @staticmethod
    @explained()
    def dictionary(home: PathLike) -> list[Path]:
        """Writes the data dictionary of all the home's businesses."""
        from pipeline_assets.service.dictionary import dictionary_pages

        project = Project(Home.at(home))
        pages = {project.home.materials / name: text for name, text in dictionary_pages(project.contexts()).items()}
        for path, text in pages.items():
            write_text(path, text)
        return list(pages)

    @explained()
    def add_file(self, feed: str, file: PathLike) -> str:
        """Copies a file to a feed's folder, and gives its path as in `source_file`. The next run reads it."""
        return add_file(self.context, feed, Path(file))

    @explained()
    def feeds_for(self, name: str, content: BinaryIO) -> list[str]:
        """The folders that a file could belong in, by its header."""
        from pipeline_assets.service.sending.receiving import feeds_that_fit

        return [feed.folder for feed in feeds_that_fit(self.context, name, content)]

    @explained()
    def receive(self, feed: str, name: str, content: BinaryIO, *, in_own_folder: bool = False) -> "Receipt":
        """Like `add_file`, for an open file that somebody has sent. A sender's goes to a folder of their own."""
        from pipeline_assets.service.sending.receiving import receive

        return receive(context := self.context, feed_in(context, feed), name, content, author(self.by), in_own_folder)

    @explained()
    def fates(self, receipts: "Sequence[Receipt]") -> "list[Fate]":
        """How these files have fared."""
        from pipeline_assets.service.sending.fates import fates_of

        with published_state(context := self.context, self.log) as warehouse:
            return fates_of(warehouse, context, receipts)

    @explained()
    def files(self, folder: str = "", skip: int = 0, most: int = 50) -> "list[Fate]":
        """The same of the newest files, or of those in a folder such as `sales/North`."""
        from pipeline_assets.service.sending.fates import latest_fates

        with published_state(context := self.context, self.log) as warehouse:
            return latest_fates(warehouse, context, f"{self.business}/{folder}".rstrip("/") + "/", skip, most)

    @explained()
    def contents(self, file: str, version: int | None = None, part: int = 1) -> "FileContents":
        """A file's rows as they were read, 200 in a part. They are there while it is held, too."""
        from pipeline_assets.service.sending.lines import file_contents

        with in_todays_format(context := self.context, self.log) as warehouse:
            return file_contents(warehouse, context, source_file_of(self.home, file), version, part)

    @explained()
    def lines(self, place: str, *, sheet: str = "", version: int | None = None, day: Day = None) -> "list[SourceLine]":
        """The row at a place. If several versions of its file still count, `day` tells which is meant."""
        from pipeline_assets.service.sending.lines import source_lines

        with in_todays_format(context := self.context, self.log) as warehouse:
            return source_lines(warehouse, context, self._place(place, sheet, version), as_day(day))

    @explained()
    def invite(self, name: str, *, feed: str = "", token: bool = False, url: str = LOCAL_URL) -> Invitation:
        """A link to the app, or a token for a script. With a `feed`, they may only send files to that."""
        return invite(self.context, name, feed, token, url)

    @explained()
    def revoke(self, name: str) -> None:
        revoke(self.context, name)

    @explained()
    def access(self) -> list[Grant]:
        """The links, sessions and tokens that are in force."""
        return in_force(self.context)

    @explained()
    def fetch(self) -> "list[Fetched]":
        """Copies what is new at each source into `materials/`. A source's failure is in its result."""
        return fetch(self.context, self.log, self.progress)

    @explained()
    def run(
        self,
        *,
        reports: bool = True,
        rebuild: bool = False,
        select: Names = (),
        dry_run: bool = False,
        offline: bool = False,
        unattended: bool = False,
    ) -> RunResult:
        """Fetches, and builds what is stale. A held file or a failed check is in the result, and is not raised.

        An `unattended` run leaves a file that may still be being copied, as a schedule does.
        """
        context, options = self.context, RunOptions(reports, rebuild, as_list(select), dry_run, offline, unattended)
        result = fetch_and_run(context, options, self.caller, self.log, self.progress)
        finish_erasing(context)
        return result

    @explained()
    def status(self) -> Status:
        has_only_sources = (context := self.context).sources and not context.database.exists()
        with (published_state if has_only_sources else in_todays_format)(context, self.log) as warehouse:
            return status_of(warehouse, context)

    def page(self) -> "Overview | None":
        """The owner's page as data, as the last run with reports saved it."""
        saved = self._saved_page()
        return saved.overview if saved else None

    @explained()
    def opened(self, link: str, first: Day = None, last: Day = None, part: int = 1) -> "View":
        """What one of the page's links opens to. A statement is for the days from `first` to `last`."""
        if not (saved := self._saved_page()):
            raise UsageError(f"{self.business} has no page yet.")
        with for_users_sql(self.context, self.log) as warehouse:
            return saved.opened(warehouse, link, as_day(first), as_day(last), part)

    def _saved_page(self) -> "SavedPage | None":
        from pipeline_assets.report.saved import SavedPage

        return SavedPage.read(self.home.report_data(self.business))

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
        version: int | None = None,
    ) -> Fix:
        """Gives the row at a place such as `shop/sales/march.csv:3` other values, or drops it, from the next run on."""
        from pipeline_assets.service.deciding.fixes import SourceRow

        if drop == bool(values):
            raise UsageError("Give either new values, as in amount=20, or --drop.")
        with in_todays_format(context := self.context, self.log):
            pass
        with drafting(context, self.log) as trial:
            row = SourceRow(trial.warehouse, context, self._place(place, sheet, version))
            return row.fix(values, author(self.by), why)

    @explained()
    def undo_fix(self, place: str, *, sheet: str = "", version: int | None = None) -> list[Fix]:
        from pipeline_assets.service.deciding.fixes import undo_fixes

        with in_todays_format(context := self.context, self.log) as warehouse:
            return undo_fixes(warehouse, context, self._place(place, sheet, version))

    def _place(self, place: str, sheet: str, version: int | None) -> Place:
        file, _, line = place.rpartition(":")
        if not (file and line.isdecimal()):
            raise UsageError(f"{place} names no line. Write it like shop/sales/march.csv:3.")
        return Place(source_file_of(self.home, file), int(line), sheet, version)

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
        with in_todays_format(context := self.context, self.log):
            pass
        with drafting(context, self.log) as draft:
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

    def query(self, sql: str) -> "pl.DataFrame":
        """One SELECT, which can read the warehouse and no other file."""
        with self.stream(sql) as answer:
            return answer.frame()

    @contextmanager
    def stream(self, sql: str) -> Iterator[Answer]:
        """The same as `.columns` and `.rows()`, for an answer of any size."""
        with explained(), for_users_sql(self.context, self.log) as warehouse:
            yield Answer(warehouse, sql)

    def save(self, sql: str, file: PathLike) -> None:
        """The same as a .csv, .xlsx, .parquet or .json file."""
        path = self._outside(file)
        with self.stream(sql) as answer:
            export(answer, path)

    @explained()
    def export(self, file: PathLike, first: Day = None, last: Day = None) -> dict[str, int]:
        """The accountant's workbook, for the days from `first` to `last`. Gives each sheet's count of rows."""
        from pipeline_assets.service.workbook import export_workbook

        path, days = self._outside(file), (as_day(first), as_day(last))
        with in_todays_format(context := self.context, self.log) as warehouse:
            return export_workbook(warehouse, context, path, days)

    def _outside(self, file: PathLike) -> Path:
        ours = self.home.database(self.business).parent, self.home.materials
        if any(map(Path(file).resolve().is_relative_to, ours)):
            raise UsageError("You can't write into warehouse/ or materials/. Choose another folder.")
        return Path(file)

    def metrics(
        self, *names: str, by: Names = (), where: Mapping[str, object] = {}, first: Day = None, last: Day = None
    ) -> "pl.DataFrame":
        """`where` has, for a dimension, the value or the list of values to keep."""
        return self.query(self.metrics_sql(MetricQuery.of(names, by, where, first, last)))

    @explained()
    def metrics_sql(self, question: MetricQuery) -> str:
        return metrics_sql(self.context, question)

    @explained()
    def metric_catalog(self) -> MetricCatalog:
        return metric_catalog(self.context)

    def history(self, since: Day = None, *, runs: bool = False) -> "pl.DataFrame":
        """Each figure that moved after it was first published, or else the runs."""
        return self.query(self.history_sql(since, runs=runs))

    @explained()
    def history_sql(self, since: Day = None, *, runs: bool = False) -> str:
        with in_todays_format(self.context, self.log):
            return (runs_sql if runs else restatements_sql)(as_day(since))

    @explained()
    def diff(self, examples: int = 3) -> "Changes | None":
        """What the last run changed. None if there is no earlier run to compare with."""
        from pipeline_assets.service.compare import changes_of

        with in_todays_format(context := self.context, self.log) as warehouse:
            previous = previous_run(warehouse, context)
            return changes_of(warehouse, context, previous, examples) if previous else None

    @explained()
    def trace(
        self,
        table: str | None = None,
        *,
        where: Names | Mapping[str, object] = (),
        columns: Names = (),
        metrics: Names = (),
        by: Names = (),
        first: Day = None,
        last: Day = None,
        sample: int | None = None,
        limit: int = 10,
        records: int | None = None,
        with_context: bool = False,
    ) -> "Trace":
        """The source lines behind a table's rows, which `where` chooses in SQL, or behind `metrics`."""
        from pipeline_assets.trace.subjects import trace_metric, trace_table
        from pipeline_assets.trace.tracer import TraceRequest

        if bool(table) == bool(metrics):
            raise UsageError("Name either a table or a --metric to trace.")
        if table and (by or first or last or isinstance(where, Mapping)):
            raise UsageError("--by, --from and --to go with --metric. Choose a table's rows with --where, in SQL.")
        if metrics and where and not isinstance(where, Mapping):
            raise UsageError('For metrics, where has the values to keep, as in where={"farm_id": "DK-01"}.')
        filters, conditions = (where, []) if isinstance(where, Mapping) else ({}, as_list(where))
        chosen = all_of(f"{condition}\n" for condition in conditions)
        request = TraceRequest(
            table or "", chosen, sample or limit, bool(sample), as_list(columns), records, with_context
        )
        graph = graph_of(context := self.context)
        with for_users_sql(context, self.log) as warehouse:
            if table:
                return trace_table(warehouse, context, graph, request)
            return trace_metric(warehouse, context, graph, MetricQuery.of(metrics, by, filters, first, last), request)

    @explained()
    def test(self, *tables: str) -> "list[CaseResult]":
        """Runs the model tests of these tables, or of all. It touches no warehouse."""
        from pipeline_assets.service.model_tests.run import run_model_tests

        return list(run_model_tests(self.context, tables))
