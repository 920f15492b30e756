"""The steps that load files: `raw_X` for each feed, and `raw_files`."""

from dataclasses import replace
from functools import cached_property

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.declarations.tables import Table
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.discovery import folder_has_changed, misplaced_files, save_seen_files
from pipeline_assets.ingest.header_matching import header_fingerprint
from pipeline_assets.ingest.raw_view import raw_sql
from pipeline_assets.materialize.audits import ROW_PARITY
from pipeline_assets.materialize.write import create_relation
from pipeline_assets.runner.steps.base import SOURCE_COLUMNS, SOURCE_VERSION, Built, Step, StepContext
from pipeline_assets.runner.steps.staging import StagingStep
from pipeline_assets.storage.check_results import CheckSpec, read_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import RAW_FILES, ledger_state, read_ledger, save_ledger

FILES_READABLE = CheckSpec("files_readable", "No file in the folder was refused.", "error")
NOTHING_PASSED_OVER = CheckSpec("nothing_passed_over", "No table file or sheet was left unread.", "warning")


class RawStep(Step):
    feed: Feed
    checks = (FILES_READABLE, replace(ROW_PARITY, description="The raw store holds every record that was read."))

    def __init__(self, context: BusinessContext, feed: Feed, staging: StagingStep) -> None:
        super().__init__(context)
        self.feed, self.staging = feed, staging
        self.inputs = staging.inputs[1:] if feed.keeps_invalid else []
        self.table = Table(
            f"raw_{feed.suffix}",
            f"The records in materials/{context.name}/{feed.folder}/, as text. They stay when a file is removed.",
            columns=[*(replace(column, unit="") for column in feed.read), *SOURCE_COLUMNS, SOURCE_VERSION],
            view=True,
        )

    @cached_property
    def definition(self) -> str:
        layouts = [(layout.files, layout.columns, layout.constants) for layout in self.context.layouts_of(self.feed)]
        staging = self.staging.definition if self.feed.keeps_invalid else ""
        reading = header_fingerprint(self.feed, Layout.model_construct(feed=""), "")
        return fingerprint(reading, layouts, staging, str(self.context.raw_store))

    def sql(self) -> str:
        return raw_sql(self.context, self.feed, [])

    def shown_sql(self) -> str:
        return ""

    def is_due(self, warehouse: Warehouse) -> bool:
        return folder_has_changed(warehouse, self.context, self.feed)

    def build(self, run: StepContext) -> Built:
        from pipeline_assets.ingest.raw_store import delete_sheets, miscounted_files
        from pipeline_assets.ingest.sync import load_files  # Loads Polars.

        warehouse, feed = run.warehouse, self.feed
        load = load_files(warehouse, self.context, feed, run.quiet_seconds, run.progress)
        save_ledger(warehouse, feed, [version for version in load.versions if version.source_file in load.changed])
        save_seen_files(warehouse, feed, load.seen)
        refusals = [f"{v.source_file} is refused. {v.message}" for v in load.versions if v.status == "refused"]
        check_results = [
            FILES_READABLE.found(self.name, refusals),
            ROW_PARITY.found(self.name, miscounted_files(self.context, feed, load.just_read)),
        ]
        rows: int | None = sum(version.records for version in load.versions if version.status == "loaded")
        if feed.keeps_invalid:
            # Its raw and staged rows must agree at every moment, so both change in this one transaction.
            staged = self.staging.build(run)
            check_results += [
                result for result in staged.check_results if result.level == "blocking" and not result.passed
            ]
            rows = staged.rows
        create_relation(warehouse, self.name, raw_sql(self.context, feed, load.versions), is_view=True)
        return Built(
            ledger_state(warehouse, feed),
            rows,
            check_results,
            is_complete=not load.unfinished,
            notes=[f"{name} is still being written, and waits for the next run." for name in load.unfinished],
            after_commit=lambda: delete_sheets(self.context, feed, load.obsolete_sheets),
        )

    def metadata(self, warehouse: Warehouse) -> dict[str, str]:
        from pipeline_assets.reporting.profile.display import stored_profile

        newest = f"""
            select source_file, version from ({RAW_FILES}) where feed = ? and rows_read > 0
            order by modified_at desc, source_file desc, version desc limit 1"""
        for source_file, number in warehouse.tuples(newest, self.feed.suffix):
            version = read_ledger(warehouse, self.feed, source_file)[number - 1]
            return {"profile": stored_profile(self.context, self.feed, version)}
        return {}


class FilesStep(Step):
    checks = (NOTHING_PASSED_OVER,)
    definition = fingerprint(RAW_FILES)
    table = Table(
        "raw_files",
        "Every version of every file that was seen, and what became of it.",
        key=["source_file", "version"],
        columns=[
            Column("feed", "The suffix of the feed's tables."),
            SOURCE_COLUMNS[0],
            replace(SOURCE_VERSION, name="version"),
            Column("status", "loaded, refused, duplicate, forgotten, or discarded (refused, then mended or removed)."),
            Column("message", "Why it doesn't count, or what was passed over."),
            Column("rows_read", "How many of its records count."),
            Column("sha256", "The hash of its bytes."),
            Column("size_bytes", "Its size.", unit="bytes"),
            Column("modified_at", "Its modification time, in UTC."),
            Column("loaded_at", "When it was first read, in UTC."),
        ],
        view=True,
    )

    def __init__(self, context: BusinessContext) -> None:
        super().__init__(context)
        self.inputs = [f"raw_{feed.suffix}" for feed in context.business.feeds]

    def sql(self) -> str:
        return RAW_FILES.strip()

    def is_due(self, warehouse: Warehouse) -> bool:
        known = [message for result in read_check_results(warehouse, self.name) for message in result.messages]
        return known != NOTHING_PASSED_OVER.found(self.name, self._passed_over(warehouse)).messages

    def build(self, run: StepContext) -> Built:
        self.create_empty(run.warehouse)
        rows, state = run.warehouse.tuples("select count(*), sum(hash(raw_files))::varchar from raw_files")[0]
        return Built(state or "", rows, [NOTHING_PASSED_OVER.found(self.name, self._passed_over(run.warehouse))])

    def _passed_over(self, warehouse: Warehouse) -> list[str]:
        return misplaced_files(self.context) + warehouse.column("""
            select source_file || ': ' || message from ledger.files
            where status = 'loaded' and message <> ''
            qualify version = max(version) over (partition by source_file)
            order by modified_ns desc, source_file""")
