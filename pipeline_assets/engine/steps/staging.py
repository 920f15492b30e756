"""The step that stages a feed's records in `stg_X`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.fixes import fixes_of
from pipeline_assets.declarations.checks import Check, Parity
from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Daily, Table
from pipeline_assets.engine.steps.base import SOURCE_COLUMNS, SOURCE_SHEET, Built, Step, StepContext
from pipeline_assets.engine.steps.staging_fixes import FIXES_APPLY, fixes_apply
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.models.audits import ROW_PARITY, check_specs
from pipeline_assets.models.model import Input, Model
from pipeline_assets.models.write import materialize
from pipeline_assets.proof.checks import BALANCE_CONTINUES, balance_continues, totals_proved
from pipeline_assets.quality.anomalies import NO_MISSING_DAY, STEADY_DAYS, anomaly_checks
from pipeline_assets.quality.currencies import ONE_CURRENCY, amounts_without_currency, check_currencies
from pipeline_assets.quality.freshness import WATERMARK_ADVANCES, stall
from pipeline_assets.quality.reconciliation import reconcile, save_reconciliation
from pipeline_assets.sql import quoted_list, words_in
from pipeline_assets.staging.aliases import aliases_in
from pipeline_assets.staging.references import drop_undeclared_lookups
from pipeline_assets.staging.tables import live_records, staged_sql
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.staging.validation import Validator, mentioned_in, staging_fingerprint
from pipeline_assets.storage.check_results import (
    CheckResult,
    CheckSpec,
    Level,
    read_check_results,
    update_check_result,
)
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.parquet_files import DamagedFile
from pipeline_assets.storage.staged_sheets import is_recheck_due, read_staged_sheets
from pipeline_assets.storage.table_state import TableState, content_state, read_states
from pipeline_assets.wording import listed

if TYPE_CHECKING:
    from pipeline_assets.engine.steps.staging_refresh import StagingRefresh

SPOT_CHECK = CheckSpec("spot_check", "A few staged rows match their source text, by another route.", Level.ERROR)
NO_OPEN_QUESTIONS = CheckSpec("no_open_questions", "No file is held until its owner says what it means.", Level.ERROR)


def _unique_with_end(feed: Feed) -> list[Check]:
    """In place of the usual check, which allows no empty value in a key."""
    key = quoted_list([*feed.key, feed.closed_by])
    repeated = f"select {key}, count(*) as rows_with_it from stg_{feed.suffix} group by all having count(*) > 1"
    return (
        [Check("unique_key", f"The key never repeats with one {feed.closed_by}.", repeated)] if feed.closed_by else []
    )


class StagingStep(Step):
    feed: Feed

    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        super().__init__(context)
        self.feed, self.is_partitioned, self.file = feed, feed.partitioned, context.folder / "business.py"
        self.inputs = [f"raw_{feed.suffix}", *dict.fromkeys(f"stg_{reference.to}" for reference in feed.references)]
        self.inputs += [f"stg_{feed.parent.suffix}"] if feed.parent else []
        columns = [replace(column, required=False) for column in feed.stored] if feed.keeps_invalid else feed.stored
        is_valid = Column("is_valid", "False for a record that another feed would reject.")
        self.table = (Daily if feed.day else Table)(
            f"stg_{feed.suffix}",
            feed.description,
            key=[] if feed.closed_by else feed.key,
            day=feed.day,
            columns=[
                *feed.carried,
                *columns,
                *([is_valid] if feed.keeps_invalid else []),
                *SOURCE_COLUMNS,
                SOURCE_SHEET,
            ],
            checks=[replace(check, sql=context.sql(check.sql)) for check in feed.checks] + _unique_with_end(feed),
            parity=([Parity([f"({staged_sql(feed)})"])] if feed.partitioned else []),
            # Only partitions need rows of their own: they are published a day at a time.
            view=not feed.partitioned,
        )
        watching = [STEADY_DAYS, NO_MISSING_DAY] if feed.arrives == "daily" else []
        watching += [WATERMARK_ADVANCES] if feed.arrives != "irregularly" else []
        watching += [ONE_CURRENCY] if amounts_without_currency(feed) else []
        watching += [BALANCE_CONTINUES] if feed.balance else []
        watching += [] if feed.parent else [FIXES_APPLY]
        self.checks = [*dict.fromkeys([ROW_PARITY, *check_specs(self.table)]), SPOT_CHECK, NO_OPEN_QUESTIONS, *watching]

    @cached_property
    def definition(self) -> str:
        context = self.context
        layouts = [dict(layout) for layout in context.layouts_of(self.feed)]
        return fingerprint(
            staging_fingerprint(context, self.feed),
            self.table,
            layouts,
            dict(context.monitoring),
            context.settings.date_order,
            context.settings.decimal,
        )

    @property
    def mentioned(self) -> set[str]:
        """The words of its own SQL, among which may be other tables."""
        return mentioned_in(self.context, self.feed).union(*(words_in(check.sql) for check in self.table.checks))

    def sql(self) -> str:
        return staged_sql(self.feed)

    def shown_sql(self) -> str:
        validated = Validator(self.context, self.feed, "current_date + 1").records_sql()
        return f"-- Each batch is converted and validated:\n{validated};\n\n-- These are staged:\n{self.sql()}"

    def create_empty(self, warehouse: Warehouse) -> None:
        store = TypedStore(warehouse, self.context, self.feed)
        store.create_tables()
        store.save(read_staged_sheets(warehouse, self.feed).values())
        super().create_empty(warehouse)

    def is_due(self, warehouse: Warehouse) -> bool:
        results = read_check_results(warehouse, self.name)
        known = [message for result in results if result.name == WATERMARK_ADVANCES.name for message in result.messages]
        is_news = known != stall(warehouse, self.context, self.feed)
        is_time = is_recheck_due(warehouse, self.feed, self.context.today)
        return is_news or is_time or TypedStore(warehouse, self.context, self.feed).survey().is_news

    def built_from(self, states: Mapping[str, TableState]) -> str:
        context, feed = self.context, self.feed
        decided = Answers(context, feed).all, [fix.id for fix in fixes_of(context, feed)], aliases_in(context, feed)
        return fingerprint(super().built_from(states), decided)

    def build(self, run: StepContext) -> Built:
        from pipeline_assets.engine.steps.staging_refresh import (
            StagingRefresh,  # A run with nothing new needs no merge.
        )

        warehouse, context, feed = run.warehouse, self.context, self.feed
        refresh = StagingRefresh(warehouse, context, feed)
        refresh.run(run.progress)
        is_redefined = read_states(warehouse).get(self.name, TableState("")).definition != self.definition
        if is_redefined:
            drop_undeclared_lookups(warehouse, feed)
        questions = [question.text for question in refresh.questions.values()]
        if refresh.newly_held and is_redefined:
            raise PipelineError(
                f"With today's release and settings, {listed(v.label for v in refresh.newly_held)} would stop "
                "counting. Answer with `pipeline decide`, or undo the change."
            )
        source = Input(live_records(feed), is_dated=True, has_calendar=True)
        model = Model(
            self.table,
            self.sql(),
            [source],
            feed.is_key_local_to_day,
            feed.watched,
            refresh.unique_days,
            refresh.tallied,
        )
        written = materialize(warehouse, model, run.days if feed.partitioned else None, run.progress)

        check_results = {result.name: result for result in written.check_results}
        save_reconciliation(warehouse, feed, counts := reconcile(warehouse, feed))
        if not counts.balances:
            imbalance = f"{feed.suffix}: the records read are not the sum of those staged, rejected and replaced."
            check_results[ROW_PARITY.name] = ROW_PARITY.found(self.name, [imbalance], [vars(counts)])
        check_results.setdefault(ROW_PARITY.name, ROW_PARITY.found(self.name, []))
        others = [
            self._spot_check(warehouse, refresh),
            NO_OPEN_QUESTIONS.found(self.name, questions),
        ]
        update_check_result(warehouse, totals_proved(warehouse, feed))
        if FIXES_APPLY in self.checks:
            others.append(fixes_apply(self.name, refresh.fixes))
        if feed.balance:
            others.append(balance_continues(refresh.store))
        if ONE_CURRENCY in self.checks:
            others.append(check_currencies(feed, refresh.staged.values()))
        if feed.arrives == "daily":
            others += anomaly_checks(warehouse, context, feed)
        if WATERMARK_ADVANCES in self.checks:
            others.append(WATERMARK_ADVANCES.found(self.name, stall(warehouse, context, feed)))
        return Built(
            fingerprint(
                content_state(warehouse, self.name), content_state(warehouse, live_records(feed)), refresh.state
            ),
            [*check_results.values(), *others],
            written.rebuilt_days,
            written.is_complete,
        )

    def _spot_check(self, warehouse: Warehouse, refresh: "StagingRefresh") -> CheckResult:
        in_force = sorted((s for s in refresh.staged.values() if s.is_in_force), key=lambda s: s.merge_position)
        newest = ([sheet for sheet in in_force if sheet.sheet_id in refresh.just_typed] or in_force)[-2:]
        if not newest:
            return SPOT_CHECK.found(self.name, [])
        from pipeline_assets.quality.spot_check import spot_check  # Loads Polars.

        checked = (spot_check(warehouse, self.context, self.feed, s, refresh.as_read(s.sheet_id)) for s in newest)
        with suppress(DamagedFile):  # The raw table's own check names it.
            return SPOT_CHECK.found(self.name, [message for messages in checked for message in messages])
        return SPOT_CHECK.found(self.name, [])
