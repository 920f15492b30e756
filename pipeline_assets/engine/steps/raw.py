"""The steps that load files: `raw_X` for each feed, and `raw_files`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Table
from pipeline_assets.engine.steps.base import SOURCE_COLUMNS, SOURCE_SHEET, SOURCE_VERSION, Built, Step, StepContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.fetch.arrivals import Arrivals
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.discovery import FeedFolder, misplaced_files
from pipeline_assets.ingest.layouts import ANSWERED_SETTINGS, header_fingerprint, reading_settings
from pipeline_assets.ingest.pii.redaction import erased_values
from pipeline_assets.ingest.raw_view import raw_sql
from pipeline_assets.models.audits import ROW_PARITY
from pipeline_assets.models.write import create_relation
from pipeline_assets.proof.checks import TOTALS_PROVED, totals_proved
from pipeline_assets.staging.tables import create_tables
from pipeline_assets.storage.check_results import CheckSpec, Level, read_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.erasures import read_erasures
from pipeline_assets.storage.ledger import RAW_FILES, file_remarks, ledger_state, raw_parts, read_ledger, rows_read
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.storage.table_state import TableState
from pipeline_assets.wording import counted, forget_command

FILES_READABLE = CheckSpec("files_readable", "No file in the folder was refused.", Level.ERROR)
NOTHING_PASSED_OVER = CheckSpec("nothing_passed_over", "No table file or sheet was left unread.", Level.WARNING)
RECORDS_INTACT = CheckSpec("records_intact", "The stored records match their checksums.", Level.ERROR)


class RawStep(Step):
    feed: Feed
    checks = (
        FILES_READABLE,
        RECORDS_INTACT,
        replace(ROW_PARITY, description="The raw store holds every record that was read."),
        TOTALS_PROVED,
    )

    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        super().__init__(context)
        self.feed, self.inputs = feed, [f"stg_{feed.parent.suffix}"] if feed.parent else []
        self.table = Table(
            f"raw_{feed.suffix}",
            f"The records in materials/{context.name}/{feed.source_folder}/, as text. They outlast their file.",
            columns=[
                *(replace(column, unit="") if column.unit else column for column in feed.read),
                *SOURCE_COLUMNS,
                SOURCE_VERSION,
                SOURCE_SHEET,
            ],
            view=True,
        )

    @cached_property
    def definition(self) -> str:
        layouts = [(layout.files, reading_settings(self.feed, layout)) for layout in self.context.layouts_of(self.feed)]
        return fingerprint(header_fingerprint(self.feed, layouts, ""), self.feed.withdraws)

    def built_from(self, states: Mapping[str, TableState]) -> str:
        answers = [answer for answer in Answers(self.context, self.feed).all if answer.question in ANSWERED_SETTINGS]
        return fingerprint(super().built_from(states), answers)

    def sql(self) -> str:
        return raw_sql(self.context, self.feed, [])

    def shown_sql(self) -> str:
        return ""

    def is_due(self, warehouse: Warehouse) -> bool:
        if FeedFolder(warehouse, self.context, self.feed).has_changed():
            return True
        store = ParquetFolder.raw(self.context, self.feed)
        return store.survey(warehouse, raw_parts(warehouse, self.feed)).is_news

    def build(self, run: StepContext) -> Built:
        from pipeline_assets.ingest.headers.unknown_columns import new_columns
        from pipeline_assets.ingest.raw_store import miscounted_files  # These load Polars.
        from pipeline_assets.ingest.sync import FolderSync

        warehouse, feed = run.warehouse, self.feed
        if feed.parent:
            return self._build_children(warehouse, feed.parent)
        sync = FolderSync(warehouse, self.context, feed, run.progress)
        sync.run(run.quiet_seconds)
        refused = [version for version in sync.versions if version.status == "refused"]
        unread = [*refused, *(v for v in sync.versions if v.status == "held" and v.refusal)]
        if dropped := [f"{version.label}: {version.message}" for version in unread if version.id in sync.counted]:
            raise PipelineError(
                f"With today's release and settings, {counted(len(dropped), 'file')} that counted so far would be "
                f"refused. Undo the change, or mend or `pipeline forget` each file. {' '.join(dropped[:3])}"
            )
        lost = [
            f"The stored records of {version.label} are damaged or missing, and the file is gone. Restore warehouse/ "
            f"or the file, or give them up with `{forget_command(version.source_file, version.version)}`."
            for version in sync.lost()
        ]
        if feed.keeps_invalid:
            create_tables(warehouse, feed)
        create_relation(warehouse, self.name, raw_sql(self.context, feed, sync.versions, sync.damaged), is_view=True)
        return Built(
            ledger_state(warehouse, feed),
            [
                FILES_READABLE.found(self.name, [f"{v.source_file} is refused. {v.message}" for v in refused]),
                RECORDS_INTACT.found(self.name, lost),
                ROW_PARITY.found(self.name, miscounted_files(self.context, feed, sync.just_read)),
                totals_proved(warehouse, feed),
            ],
            is_complete=not sync.unfinished and not lost,
            notes=[
                *(f"{name} is still being written, and waits for the next run." for name in sync.unfinished),
                *(f"{v.label} is in no total, and a later version has its place. {v.refusal}" for v in sync.given_up),
                *new_columns(sync.just_read, sync.versions),
            ],
            has_unfinished_files=bool(sync.unfinished),
            has_masked=sync.has_masked,
            after_publishing=partial(Arrivals(self.context, feed).clear, sync.stored_arrivals),
        )

    def _build_children(self, warehouse: Warehouse, parent: Feed) -> Built:
        from pipeline_assets.ingest.children import sync_children  # These load Polars.
        from pipeline_assets.ingest.raw_store import miscounted_files

        context, feed = self.context, self.feed
        miscounted = miscounted_files(context, feed, sync_children(warehouse, context, feed, parent))
        create_relation(warehouse, self.name, raw_sql(context, feed, read_ledger(warehouse, feed)), is_view=True)
        results = [check.found(self.name, []) for check in (FILES_READABLE, RECORDS_INTACT, TOTALS_PROVED)]
        results.append(ROW_PARITY.found(self.name, miscounted))
        return Built(ledger_state(warehouse, feed), results)

    def row_count(self, warehouse: Warehouse) -> int:
        if self.feed.keeps_invalid:
            return int(warehouse.value(f"select count(*) from {self.name}"))
        return rows_read(warehouse, self.feed)


class FilesStep(Step):
    checks = (NOTHING_PASSED_OVER,)
    definition = fingerprint(RAW_FILES)
    table = Table(
        "raw_files",
        "Every version of every file that was seen, and what became of it.",
        key=["feed", "source_file", "version"],
        columns=[
            Column("feed", "The suffix of the feed's tables."),
            SOURCE_COLUMNS[0],
            replace(SOURCE_VERSION, name="version"),
            Column(
                "status",
                "loaded, held (until a question is answered), waiting (for a run that publishes), refused, duplicate, "
                "forgotten, or discarded (refused or contradicted, then mended or removed).",
            ),
            Column("message", "Why it doesn't count, or what was passed over."),
            Column("rows_read", "How many of its rows are accounted for in stg_, err_ and old_."),
            Column("sha256", "The hash of its bytes."),
            Column("size_bytes", "Its size.", unit="bytes"),
            Column("modified_at", "Its modification time, in UTC."),
            Column("loaded_at", "When it was first read, in UTC."),
            Column(
                "proof",
                "proved (its totals or balances hold, and cover every record), unproved, contradicted, or accepted "
                "(contradicted, and counted on its owner's word).",
            ),
            Column("proof_detail", "Why, with the figures, and what its claims can't show."),
        ],
        view=True,
    )

    def __init__(self, context: BusinessContext) -> None:
        super().__init__(context)
        self.inputs = [f"{layer}_{feed.suffix}" for feed in context.business.feeds for layer in ("raw", "stg")]

    def sql(self) -> str:
        return RAW_FILES.strip()

    def is_due(self, warehouse: Warehouse) -> bool:
        known = [message for result in read_check_results(warehouse, self.name) for message in result.messages]
        return known != NOTHING_PASSED_OVER.found(self.name, self._passed_over(warehouse)).messages

    def build(self, run: StepContext) -> Built:
        self.create_empty(run.warehouse)
        state = run.warehouse.value("select sum(hash(raw_files))::varchar from raw_files")
        return Built(state or "", [NOTHING_PASSED_OVER.found(self.name, self._passed_over(run.warehouse))])

    def row_count(self, warehouse: Warehouse) -> int:
        return int(warehouse.value("select count(*) from raw_files"))

    def _passed_over(self, warehouse: Warehouse) -> list[str]:
        erased = erased_values(read_erasures(warehouse))
        return [*map(erased, misplaced_files(self.context)), *file_remarks(warehouse)]
