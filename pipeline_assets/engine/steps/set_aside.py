"""The steps for the records that staging set aside: `err_X` and `old_X`."""

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Table
from pipeline_assets.engine.steps.base import SOURCE_COLUMNS, SOURCE_SHEET, SOURCE_VERSION, Built, Step, StepContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.quality.reconciliation import last_reconciliation
from pipeline_assets.staging.fixes.offers import mending_command, open_errors_sql
from pipeline_assets.staging.tables import err_sql, old_sql
from pipeline_assets.storage.check_results import (
    MAX_EXAMPLES,
    CheckResult,
    CheckSpec,
    Level,
)
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states
from pipeline_assets.wording import counted

NO_OPEN_ERRORS = CheckSpec("no_open_errors", "No record has a problem that is still open.", Level.WARNING)
PLAIN_CORRECTIONS = CheckSpec(
    "plain_corrections", "No correction withdrew records or moved their dates.", Level.WARNING
)


class _SideStep(Step):
    """`err_X` or `old_X`: a view beside `stg_X`, which changes with it."""

    feed: Feed

    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        super().__init__(context)
        self.feed, self.inputs = feed, [f"stg_{feed.suffix}"]

    @property
    def definition(self) -> str:
        return fingerprint(self.sql())

    def row_count(self, warehouse: Warehouse) -> int:
        return int(warehouse.value(f"select count(*) from {self.name}"))

    def _built(self, warehouse: Warehouse, result: CheckResult) -> Built:
        staging = read_states(warehouse).get(self.inputs[0])
        return Built(staging.state if staging else "", [result])


class ErrorsStep(_SideStep):
    checks = (NO_OPEN_ERRORS,)

    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        super().__init__(context, feed)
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
        return err_sql(self.feed)

    def build(self, run: StepContext) -> Built:
        self.create_empty(run.warehouse)
        counts = last_reconciliation(run.warehouse, self.feed)
        rejected, flagged = counted(counts.rejected, "record"), counted(counts.flagged, "record")
        parts = ([f"{rejected} rejected"] if counts.rejected else []) + (
            [f"{flagged} kept with a bad value"] if counts.flagged else []
        )
        first = f"from {open_errors_sql(self.feed)} order by kept, source_file desc, source_line limit {MAX_EXAMPLES}"
        examples = [
            {name: error[name] for name in ("source_file", "source_line", "reason")}
            | ({} if self.feed.parent else {"fix": mending_command(self.feed, error)})
            for error in (run.warehouse.rows(first) if parts else ())
        ]
        advice = "".join(f" To mend the first: {one['fix']}" for one in examples[:1] if "fix" in one)
        messages = [f"{self.name} lists {' and '.join(parts)}.{advice}"] if parts else []
        return self._built(run.warehouse, NO_OPEN_ERRORS.found(self.name, messages, examples))


class OldStep(_SideStep):
    checks = (PLAIN_CORRECTIONS,)

    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        super().__init__(context, feed)
        columns = [
            *SOURCE_COLUMNS,
            Column("reason", "What took its place, and by which rule."),
            SOURCE_SHEET,
            SOURCE_VERSION,
        ]
        description = "The records that were replaced, repeated or withdrawn, and the rows that are no records."
        self.table = Table(f"old_{feed.suffix}", description, columns=columns, view=True)

    def sql(self) -> str:
        return old_sql(self.feed)

    def build(self, run: StepContext) -> Built:
        from pipeline_assets.merge.notices import correction_notices

        self.create_empty(run.warehouse)
        return self._built(
            run.warehouse, PLAIN_CORRECTIONS.found(self.name, correction_notices(run.warehouse, self.feed))
        )
