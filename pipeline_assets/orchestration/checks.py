"""The results of checks, as Dagster shows them. A list that is cut short says so."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg

from pipeline_assets.decisions.questions import read_questions
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.engine.steps.set_aside import NO_OPEN_ERRORS
from pipeline_assets.engine.steps.staging import NO_OPEN_QUESTIONS
from pipeline_assets.formatting import markdown_grid, markdown_table, markdown_text
from pipeline_assets.orchestration.deciding.fixes import fix_link
from pipeline_assets.orchestration.deciding.questions import questions_markdown
from pipeline_assets.orchestration.inspection.errors import open_errors
from pipeline_assets.orchestration.inspection.recheck import audit_again, examine_again
from pipeline_assets.orchestration.specs import asset_key, fenced
from pipeline_assets.service.reading import in_todays_format
from pipeline_assets.service.running import RunKind, RunResult
from pipeline_assets.storage.check_results import MAX_EXAMPLES, CheckResult, Level, read_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states
from pipeline_assets.wording import counted


def published_checks(
    context: dg.AssetExecutionContext, warehouse: Warehouse, step: Step, run: RunResult
) -> Iterator[dg.AssetCheckResult]:
    """Every check of a table gets a result, since Dagster shows one that a red run leaves out as failed."""
    unbuilt = [] if step.name in read_states(warehouse) else [f"{step.name} has never been built."]
    results = {check.name: check.found(step.name, unbuilt * (run.kind is RunKind.FAILED)) for check in step.checks}
    results |= {result.name: result for result in read_check_results(warehouse, step.name)}
    results |= {r.name: r for f in run.failures if f.name == step.name for r in f.check_results if r.is_error}
    passed = (
        "This run published nothing. The last good table has no such fault." if run.kind is RunKind.FAILED else None
    )
    return _selected(context, warehouse, step.context, results.values(), passed)


def checks_run_alone(context: dg.AssetExecutionContext, business: BusinessContext) -> Iterator[dg.AssetCheckResult]:
    """Checks that are selected without their table are run again, on the table as it is published."""
    alone = [check for check in context.selected_asset_check_keys if check.asset_key not in context.selected_asset_keys]
    for name, step in graph_of(business).items():
        if wanted := {check.name for check in alone if check.asset_key.path[-1] == name}:
            with in_todays_format(business, context.log.info) as warehouse:
                results = {result.name: result for result in audit_again(warehouse, step)}
                # A feed's row parity has two halves, of which the audit is one.
                if step.feed or wanted - results.keys():
                    failed = {check: result for check, result in results.items() if not result.passed}
                    results |= {r.name: r for r in examine_again(business, step, context.log.info)} | failed
                yield from _selected(context, warehouse, business, results.values())


def _selected(
    context: dg.AssetExecutionContext,
    warehouse: Warehouse,
    business: BusinessContext,
    results: Iterable[CheckResult],
    if_passed: str | None = None,
) -> Iterator[dg.AssetCheckResult]:
    for result in results:
        if dg.AssetCheckKey(key := asset_key(business, result.table), result.name) in context.selected_asset_check_keys:
            yield dg.AssetCheckResult(
                asset_key=key,
                check_name=result.name,
                passed=result.passed,
                severity=dg.AssetCheckSeverity.WARN if result.level is Level.WARNING else dg.AssetCheckSeverity.ERROR,
                description=if_passed if result.passed else _headline(result),
                metadata=_counts(result) if result.passed else _details(business, warehouse, result),
            )


def _counts(result: CheckResult) -> dict[str, int]:
    """A check that passes may still have counted something, such as the files that are proved."""
    return {name: count for row in result.examples for name, count in row.items() if isinstance(count, int)}


def _headline(result: CheckResult) -> str:
    more = f" And {result.count - 1:,} more." if len(result.messages) > 1 else ""
    return markdown_text(result.messages[0].partition("\n")[0]) + more


def _details(business: BusinessContext, warehouse: Warehouse, result: CheckResult) -> dict[str, Any]:
    if result.name == NO_OPEN_ERRORS.name:
        return _error_details(business, warehouse, result.table)
    if result.name == NO_OPEN_QUESTIONS.name:
        questions = read_questions(warehouse).get(result.table.removeprefix("stg_"), [])
        return {"problems": result.count, "questions": dg.MetadataValue.md(questions_markdown(business, questions))}
    listing = "\n".join(f"- {markdown_text(message)}" for message in result.messages)
    # One message can stand for many rows.
    title = _part_of(len(result.messages), result.count, "problem") if len(result.messages) > 1 else ""
    details = {"problems": result.count, "what is wrong": dg.MetadataValue.md(title + listing)}
    if result.examples and set(result.examples[0]) != {"message"}:
        shown = len(result.examples)
        title = _part_of(shown, result.count, "row") or (
            f"The first {shown} rows.\n\n" if shown == MAX_EXAMPLES else ""
        )
        details["offending rows"] = dg.MetadataValue.md(title + markdown_table(result.examples))
    return details


def _error_details(business: BusinessContext, warehouse: Warehouse, table: str) -> dict[str, Any]:
    errors = open_errors(warehouse, feed := business.business.feed(table.removeprefix("err_")))
    shown = ["source_file", "source_line", "outcome", "reason"]
    records = (
        [
            *(markdown_text(str(row[name])) for name in shown),
            "" if feed.parent else f"[fix]({fix_link(business, feed, row)})",
        ]
        for row in errors.records
    )
    reasons = [row | {"records": f"{row['records']:,} of {errors.total:,}"} for row in errors.reasons]
    export = fenced("sh", f'pipeline query {business.name} "from {table}" -o {table}.xlsx')
    listing = [
        _part_of(len(errors.records), errors.total, "record") or f"All {counted(errors.total, 'record')}.\n\n",
        f"This saves every one, with its source text:\n\n{export}\n\n",
        markdown_grid([*map(markdown_text, shown), "fix"], records),
    ]
    return {
        "problems": errors.total,
        "rejected": errors.rejected,
        "kept with a bad value": errors.kept,
        "by reason": dg.MetadataValue.md(markdown_table(reasons)),
        "offending rows": dg.MetadataValue.md("".join(listing)),
    }


def _part_of(shown: int, total: int, noun: str) -> str:
    return f"{shown:,} of {counted(total, noun)}.\n\n" if shown < total else ""
