"""A run: build and check steps in a draft, and publish all of it or none."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from importlib import import_module
from threading import Thread

from pipeline_assets.decisions.aliases import aliases_of
from pipeline_assets.decisions.questions import read_questions, save_questions
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.failures import keeping_what_was_read, record_failures
from pipeline_assets.engine.graph import downstream_of, graph_of, upstream_of
from pipeline_assets.engine.outcomes import Outcome, Purge, Request, Result
from pipeline_assets.engine.schedule import build_side_by_side
from pipeline_assets.engine.steps.base import Built, Step, StepContext
from pipeline_assets.engine.steps.raw import RawStep
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.history.causes import ALIAS_OF
from pipeline_assets.history.figures import Figures
from pipeline_assets.home import write_text
from pipeline_assets.ingest.forget import follow_forgotten
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.progress import Logger, Progress, no_op
from pipeline_assets.storage.check_results import MOST_REASONS, read_check_results, save_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.erasures import keep_earlier_erasures
from pipeline_assets.storage.facts import count_run, run_number
from pipeline_assets.storage.history import (
    Ending,
    Restatement,
    forget_earlier_values,
    last_run,
    save_restatements,
    save_run,
)
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.migrations import drop_format_1_tables, has_format_1_tables
from pipeline_assets.storage.partition_state import record_watermarks
from pipeline_assets.storage.staged_sheets import drop_undeclared_feeds
from pipeline_assets.storage.table_state import (
    BuildDetails,
    TableState,
    drop_table,
    mark_everything_stale,
    read_failures,
    read_states,
    save_details,
    save_failures,
    save_sources,
    save_state,
)
from pipeline_assets.storage.writing.drafts import Draft, drafting

ERASE = "erase"
"""What starts the run that carries out an erasure."""


def build(context: BusinessContext, request: Request, log: Logger = no_op, progress: Progress = no_op) -> Result:
    # Polars and Arrow load while the database is copied, and before two steps can each want them at once.
    loading = Thread(target=_load_readers, args=[request.steps])
    loading.start()
    with explained(), drafting(context, log) as draft:
        loading.join()
        if draft.was_migrated:  # The old tables are published in the new format first, so that `diff` can read them.
            draft.publish(is_new_run=False)
            draft.start()
        run = Run(draft, request, progress)
        run.build_tables()
        follow_forgotten(draft.warehouse, context)
        keep_earlier_erasures(draft.warehouse, context)
        return run.publish_failure() if run.failures else run.publish()


class Run:
    def __init__(self, draft: Draft, request: Request, progress: Progress = no_op) -> None:
        self.draft, self.request, self.progress = draft, request, progress
        self.context, self.graph = draft.context, graph_of(draft.context)
        self.built: dict[str, Built] = {}
        self.failures: dict[str, Outcome] = {}
        self.must_purge = False
        """Text was taken out of stored records, so nothing that was made from them before may stay."""
        self._states_before = read_states(draft.warehouse)
        self._has_scrubbed = False
        self._is_upgrade = has_format_1_tables(draft.warehouse)
        self._count()

    def _count(self) -> None:
        """A warehouse from before the history has its figures noted first, so that this run's restatements show."""
        count_run(self.draft.warehouse)
        if self._states_before and not last_run(self.draft.warehouse):
            self._figures().update()

    def build_tables(self) -> None:
        warehouse, graph, wanted = self.draft.warehouse, self.graph, set(self.request.steps)
        verified_key(warehouse, self.context)
        for name in self._states_before.keys() - graph.keys():
            drop_table(warehouse, name)
        drop_undeclared_feeds(warehouse, self.context.business.feeds)
        for feed in read_questions(warehouse).keys() - {feed.suffix for feed in self.context.business.feeds}:
            save_questions(warehouse, feed, [])
        if self.request.rebuild:
            mark_everything_stale(warehouse)
        if self._is_upgrade or self.must_purge:
            wanted.update(self._as_published())
        # Files with personal data are read first, since a name in one feed can have to be masked in another.
        private = [name for name in graph if name in wanted and _reads_personal_data(graph[name])]
        for name in private:
            self._build([name])
        self.must_purge |= any(built.has_masked for built in self.built.values())
        if scrubbed := self._scrub_new_names():
            self._build(scrubbed)
        wanted.update(self._as_published() if self.must_purge else ())
        self._build(wanted - {"report", *private})

    def publish(self, purge: Purge = Purge.EVERY_RUN) -> Result:
        warehouse, context = self.draft.warehouse, self.context
        states = read_states(warehouse)
        changed = [n for n, state in self._states_before.items() if n not in states or states[n].state != state.state]
        has_changes = not self._states_before or any(
            n not in self.graph or not self.graph[n].is_report for n in changed
        )
        has_changes |= any(n not in self._states_before and not self.graph[n].is_report for n in self.built)
        save_failures(
            warehouse, (f for f in read_failures(warehouse) if f.table in self.graph.keys() - self.built.keys())
        )
        save_sources(warehouse, self.sources())
        record_watermarks(warehouse, (feed.suffix for feed in context.business.feeds))
        if self._is_upgrade:
            drop_format_1_tables(warehouse)
        moved = self._note_restatements()
        if "report" in self.request.steps or (self.must_purge and self.graph["report"].exists([])):
            self._build_report()
        is_clean = not self.failures and not any(result.is_error for result in read_check_results(warehouse))
        save_run(
            warehouse, self.request.started_by, Ending.PUBLISHED if is_clean else Ending.NEEDS_ATTENTION, self.built
        )
        if self.must_purge:
            write_text(context.history_to_erase, Purge.EVERY_RUN if context.history_to_erase.exists() else purge)
            for page in (context.home.report(context.name), context.home.report_data(context.name)):
                page.unlink(missing_ok=True)
        self.draft.publish(
            is_new_run=has_changes, rewrite=self._is_upgrade or self._has_scrubbed, purge=self.must_purge
        )
        for built in self.built.values():
            built.after_publishing()
        outcomes = [self._outcome(name) for name in self.graph if name in self.built and name in self.request.steps]
        return Result(outcomes, list(self.failures.values()), moved)

    def publish_failure(self) -> Result:
        """Readers keep the last good tables. Beside them go the failure and the files that were read."""
        failures, built = list(self.failures.values()), self.built
        with suppress(PipelineError), explained():  # A full disk leaves no room for the news of it.
            with keeping_what_was_read(self.draft):
                self.draft.start()
                self._count()
            save_run(self.draft.warehouse, self.request.started_by, Ending.FAILED, self.failures)
            record_failures(self.draft.warehouse, failures, {name: step.check_results for name, step in built.items()})
            self.built, self.failures = {}, {}
            for name in self.graph:
                with suppress(PipelineError):
                    self._create_if_missing([name])
            if "report" in self.request.steps or self.graph["report"].exists([]):
                self._build_report()
            self.draft.publish(is_new_run=False)
            for report in self.built.values():
                report.after_publishing()
        return Result([], failures)

    def _figures(self) -> Figures:
        tables = {name: step.table for name, step in self.graph.items()}
        return Figures(self.draft.warehouse, self.context, tables, partial(upstream_of, self.graph))

    def _note_restatements(self) -> list[Restatement]:
        warehouse, figures = self.draft.warehouse, self._figures()
        moved = figures.update()
        if self.request.started_by == ERASE:
            restatements = [one._replace(before=None, cause="an erasure") for _, some in moved for one in some]
            forget_earlier_values(warehouse, restatements)
        else:
            restatements = figures.explained(moved, self.context.database)
        save_restatements(warehouse, restatements)
        return restatements

    def sources(self) -> dict[str, str]:
        """The settings and aliases, and a fingerprint of each file of the business's code."""
        context = self.context
        files = (file for file in sorted(context.folder.iterdir()) if file.suffix in (".py", ".sql", ".yml"))
        layouts = [dict(layout) for feed in context.business.feeds for layout in context.layouts_of(feed)]
        return {
            **{file.name: fingerprint(file.read_bytes()) for file in files},
            **{f"[{context.name}] {name}": str(value) for name, value in context.settings},
            "[[layouts]]": fingerprint(layouts),
            **{ALIAS_OF + alias.name: alias.other for alias in aliases_of(context) if not alias.different},
        }

    def _as_published(self) -> list[str]:
        """Every table, but for statistics that were never asked for."""
        unasked = (name for name, step in self.graph.items() if step.is_report and name not in self._states_before)
        return list(self.graph.keys() - downstream_of(self.graph, unasked))

    def _scrub_new_names(self) -> list[str]:
        """Returns the raw steps whose records held a name."""
        warehouse = self.draft.warehouse
        has_new_people = any((feed := self.graph[name].feed) and feed.is_private for name in self.built)
        if not has_new_people or self.failures or not (key := verified_key(warehouse, self.context)):
            return []
        from pipeline_assets.ingest.pii.scrubbing import scrub_new_names  # Loads Polars.

        scrubbed = scrub_new_names(warehouse, self.context, key)
        self._has_scrubbed = bool(scrubbed)  # The draft's free pages may hold a file's name.
        self.must_purge |= any(version.arrived_in < run_number(warehouse) for _, version in scrubbed)
        return list(dict.fromkeys(f"raw_{feed.suffix}" for feed, _ in scrubbed))

    def _build_report(self) -> None:
        if self._prepare("report"):
            self._attempt("report", StepContext(self.draft.warehouse, progress=self.progress))

    def _build(self, names: Collection[str]) -> None:
        days = None if self._is_upgrade or self.must_purge else self.request.days

        def attempt(name: str, warehouse: Warehouse, progress: Progress) -> None:
            self._attempt(name, StepContext(warehouse, days, self.request.quiet_seconds, progress))

        build_side_by_side(self.draft.warehouse, self.graph, names, self._prepare, attempt, self.progress)
        self.failures = {name: self.failures[name] for name in self.graph if name in self.failures}

    def _prepare(self, name: str) -> bool:
        """What is built on a failed step is not tried. A step that is asked for alone gets empty inputs."""
        upstream = upstream_of(self.graph, [name])
        if not self.failures.keys().isdisjoint(upstream):
            return False
        try:
            self._create_if_missing([other for other in upstream if other not in self.built])
        except PipelineError as error:
            self.failures[name] = Outcome(name, f"{name} was not built. {error}", error.exit_status)
        return name not in self.failures

    def _attempt(self, name: str, run: StepContext) -> None:
        step, warehouse, started = self.graph[name], run.warehouse, time.perf_counter()
        try:
            with explained(step.file):
                built = step.build(run)
        except PipelineError as error:
            self.failures[name] = Outcome(name, f"{name} was not built. {error}", error.exit_status)
            return
        if failed := [result for result in built.check_results if result.has_held_back]:
            reasons = " ".join(message for result in failed for message in result.messages[:MOST_REASONS])
            checks = ", ".join(result.name for result in failed)
            self.failures[name] = Outcome(name, f"{name} failed its check {checks}. {reasons}", 1, built.check_results)
            return
        built_from = step.built_from(read_states(warehouse)) if built.is_complete else None
        details = BuildDetails(round(time.perf_counter() - started, 3), len(built.rebuilt_days), built.metadata)
        save_state(warehouse, TableState(name, step.definition, built_from, built.state, now()))
        save_details(warehouse, name, details)
        save_check_results(warehouse, name, built.check_results)
        self.built[name] = built

    def _create_if_missing(self, names: Collection[str]) -> None:
        existing = self.draft.warehouse.relations() if names else {}
        for step in (self.graph[name] for name in names if name not in existing):
            with explained(step.file):
                step.create_empty(self.draft.warehouse)

    def _outcome(self, name: str) -> Outcome:
        built = self.built[name]
        days = len(built.rebuilt_days)
        return Outcome(name, "", 0, built.check_results, days, built.notes, built.has_unfinished_files)


def _load_readers(steps: Collection[str]) -> None:
    if any(name.startswith(("raw_", "stg_")) and name != "raw_files" for name in steps):
        for module in ("ingest.sync", "staging.conform"):
            import_module(f"pipeline_assets.{module}")


def _reads_personal_data(step: Step) -> bool:
    return isinstance(step, RawStep) and step.feed.is_private
