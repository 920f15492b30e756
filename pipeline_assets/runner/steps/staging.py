"""The steps that sort a feed's records into `stg_X`, `err_X` and `old_X`."""

from dataclasses import replace
from functools import cached_property

from pipeline_assets.declarations.checks import Parity
from pipeline_assets.declarations.columns import Column, Day
from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Daily, Table
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.materialize.audits import ROW_PARITY, check_specs
from pipeline_assets.materialize.model import Input, Model
from pipeline_assets.materialize.write import publish
from pipeline_assets.quality.anomalies import NO_MISSING_DAY, STEADY_DAYS, trend_findings
from pipeline_assets.quality.freshness import WATERMARK_ADVANCES, stall
from pipeline_assets.quality.reconciliation import account
from pipeline_assets.runner.steps.base import SOURCE_COLUMNS, SOURCE_VERSION, Built, Job, Step
from pipeline_assets.staging.format_inference import Dialects
from pipeline_assets.staging.merge.notices import correction_notices
from pipeline_assets.staging.refresh import Stager
from pipeline_assets.staging.tables import errors_sql, old_sql, prepare_work_tables, records_table, staged_sql
from pipeline_assets.staging.validation import Judge, staging_fingerprint
from pipeline_assets.storage.check_results import MAX_EXAMPLES, CheckSpec, Finding, read_findings
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import content_state, read_states
from pipeline_assets.wording import counted

SOURCE_SHEET = Column("source_sheet", "The sheet, in a workbook.")
SPOT_CHECK = CheckSpec("spot_check", "A few staged rows match their source text, by another route.", "error")
FORMATS_SETTLED = CheckSpec("formats_settled", "No file's date order or decimal mark had to be guessed.", "warning")
NO_OPEN_ERRORS = CheckSpec("no_open_errors", "No record has a problem that is still open.", "warning")
PLAIN_CORRECTIONS = CheckSpec("plain_corrections", "No correction withdrew records or took a guess.", "warning")


class StagingStep(Step):
    feed: Feed

    def __init__(self, pipeline: Pipeline, feed: Feed) -> None:
        super().__init__(pipeline)
        self.feed, self.is_partitioned, self.file = feed, feed.partitioned, pipeline.folder / "business.py"
        self.inputs = [f"raw_{feed.suffix}", *dict.fromkeys(f"stg_{reference.to}" for reference in feed.references)]
        columns = [replace(column, required=False) for column in feed.stored] if feed.keeps_invalid else feed.stored
        is_valid = Column("is_valid", "False for a record that another feed would reject.")
        self.table = (Daily if feed.day else Table)(
            f"stg_{feed.suffix}",
            feed.description,
            key=feed.key,
            day=feed.day,
            columns=[*columns, *([is_valid] if feed.keeps_invalid else []), *SOURCE_COLUMNS],
            checks=[replace(check, sql=pipeline.sql(check.sql)) for check in feed.checks],
            parity=([Parity([f"({staged_sql(feed)})"])] if feed.partitioned else []),
            # Only partitions need rows of their own: they are published a day at a time.
            view=not feed.partitioned,
        )
        watching = [STEADY_DAYS, NO_MISSING_DAY] if feed.arrives == "daily" else []
        watching += [WATERMARK_ADVANCES] if feed.arrives != "irregularly" else []
        self.checks = [*dict.fromkeys([ROW_PARITY, *check_specs(self.table)]), SPOT_CHECK, FORMATS_SETTLED, *watching]

    @cached_property
    def definition(self) -> str:
        pipeline = self.pipeline
        layouts = [dict(layout) for layout in pipeline.layouts_of(self.feed)]
        return fingerprint(staging_fingerprint(pipeline, self.feed), self.table, layouts, dict(pipeline.monitoring))

    def sql(self) -> str:
        return staged_sql(self.feed)

    def shown_sql(self) -> str:
        judged = Judge(self.pipeline, self.feed, "current_date + 1").records_sql()
        return (
            f"-- Each batch of parsed records is converted and judged:\n{judged};\n\n-- These are staged:\n{self.sql()}"
        )

    def create_empty(self, warehouse: Warehouse) -> None:
        prepare_work_tables(warehouse, self.pipeline, self.feed)
        super().create_empty(warehouse)

    def is_due(self, warehouse: Warehouse) -> bool:
        is_time = "select min(recheck_on) <= ? from work.sheets where feed = ?"
        known = [
            m for f in read_findings(warehouse, self.name) if f.name == WATERMARK_ADVANCES.name for m in f.messages
        ]
        is_news = known != stall(warehouse, self.pipeline, self.feed)
        return is_news or bool(warehouse.value(is_time, self.pipeline.today, self.feed.suffix))

    def build(self, job: Job) -> Built:
        warehouse, pipeline, feed = job.warehouse, self.pipeline, self.feed
        stager = Stager(warehouse, pipeline, feed)
        stager.run(job.progress)
        is_daily = feed.arrives == "daily"
        watched = [c.name for c in feed.read if is_daily and c.name not in feed.key and not isinstance(c, Day)]
        source = Input(records_table(feed), is_dated=True, has_calendar=True)
        model = Model(self.table, self.sql(), [source], feed.is_key_local_to_day, watched, stager.unique_days)
        published = publish(warehouse, model, job.days if feed.partitioned else None, job.progress)

        findings = {finding.name: finding for finding in published.findings}
        if not (counts := account(warehouse, feed)).balances:
            imbalance = f"{feed.suffix}: the records read are not the sum of those staged, rejected and replaced."
            findings[ROW_PARITY.name] = ROW_PARITY.found(self.name, [imbalance], [vars(counts)])
        findings.setdefault(ROW_PARITY.name, ROW_PARITY.found(self.name, []))
        others = [
            self._spot_check(warehouse, stager),
            FORMATS_SETTLED.found(self.name, Dialects(pipeline, feed, stager.staged.values()).guesses()),
        ]
        if is_daily:
            others += trend_findings(warehouse, pipeline, feed)
        if WATERMARK_ADVANCES in self.checks:
            others.append(WATERMARK_ADVANCES.found(self.name, stall(warehouse, pipeline, feed)))
        return Built(
            fingerprint(content_state(warehouse, self.name), content_state(warehouse, records_table(feed))),
            warehouse.value("select coalesce(sum(rows), 0) from work.days where name = ?", self.name),
            [*findings.values(), *others],
            published.rebuilt_days,
            published.is_complete,
        )

    def _spot_check(self, warehouse: Warehouse, stager: Stager) -> Finding:
        newest = [sheet for sheet in stager.staged.values() if sheet.records][-2:]
        if not newest:
            return SPOT_CHECK.found(self.name, [])
        from pipeline_assets.quality.spot_check import spot_check  # Loads Polars.

        checked = (spot_check(warehouse, self.pipeline, self.feed, s, stager.counting[s.sheet_id][2]) for s in newest)
        return SPOT_CHECK.found(self.name, [message for messages in checked for message in messages])


class _SideStep(Step):
    """A view of the records that staging set aside."""

    feed: Feed

    def __init__(self, pipeline: Pipeline, feed: Feed) -> None:
        super().__init__(pipeline)
        self.feed, self.inputs = feed, [f"stg_{feed.suffix}"]

    @property
    def definition(self) -> str:
        return fingerprint(self.sql())

    def _built(self, warehouse: Warehouse, finding: Finding) -> Built:
        rows = warehouse.value(f"select count(*) from {self.name}")
        staging = read_states(warehouse).get(self.inputs[0])
        return Built(staging.state if staging else "", rows, [finding])


class ErrorsStep(_SideStep):
    checks = (NO_OPEN_ERRORS,)

    def __init__(self, pipeline: Pipeline, feed: Feed) -> None:
        super().__init__(pipeline, feed)
        columns = [
            Column("source_text", "The record as its file has it. Empty in a feed with personal data."),
            Column("reason", "Every rule that it fails: the column, the value and what was expected."),
            Column("kept", "Whether it is staged all the same."),
        ]
        description = "The records with a problem that is still open. An error closes by itself once it is mended."
        self.table = Table(
            f"err_{feed.suffix}",
            description,
            columns=[*SOURCE_COLUMNS, *columns, SOURCE_SHEET, SOURCE_VERSION],
            view=True,
        )

    def sql(self) -> str:
        return errors_sql(self.feed)

    def build(self, job: Job) -> Built:
        self.create_empty(job.warehouse)
        counts = account(job.warehouse, self.feed)
        rejected, flagged = counted(counts.rejected, "record"), counted(counts.flagged, "record")
        parts = ([f"{rejected} rejected"] if counts.rejected else []) + (
            [f"{flagged} kept with a bad value"] if counts.flagged else []
        )
        messages = [f"{self.name} lists {' and '.join(parts)}."] if parts else []
        examples = job.warehouse.rows(
            f"select source_file, source_line, reason from {self.name} order by kept, 1 desc, 2 limit {MAX_EXAMPLES}"
        )
        return self._built(job.warehouse, NO_OPEN_ERRORS.found(self.name, messages, examples))


class OldStep(_SideStep):
    checks = (PLAIN_CORRECTIONS,)

    def __init__(self, pipeline: Pipeline, feed: Feed) -> None:
        super().__init__(pipeline, feed)
        columns = [
            *SOURCE_COLUMNS,
            Column("reason", "What took its place, and by which rule."),
            SOURCE_SHEET,
            SOURCE_VERSION,
        ]
        description = "The records that were replaced, repeated or withdrawn."
        self.table = Table(f"old_{feed.suffix}", description, columns=columns, view=True)

    def sql(self) -> str:
        return old_sql(self.feed)

    def build(self, job: Job) -> Built:
        self.create_empty(job.warehouse)
        return self._built(
            job.warehouse, PLAIN_CORRECTIONS.found(self.name, correction_notices(job.warehouse, self.feed))
        )
