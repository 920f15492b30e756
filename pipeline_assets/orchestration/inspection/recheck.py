"""Running a table's checks again, without publishing anything."""

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.steps.base import Step, StepContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.models.audits import Audit, check_specs
from pipeline_assets.models.model import Model
from pipeline_assets.progress import Logger
from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import read_partitions
from pipeline_assets.storage.table_state import read_states
from pipeline_assets.storage.writing.drafts import drafting


def audit_again(warehouse: Warehouse, step: Step) -> list[CheckResult]:
    """The checks on the table's rows, over all that are published."""
    if step.name not in read_states(warehouse):
        raise PipelineError(f"{step.name} has not been built, so there is nothing to check. Materialize it first.")
    if not set(step.checks) & set(check_specs(step.table)):
        return []
    # A partitioned table answers only for the days that it was asked for.
    days = [state.first_day for state in read_partitions(warehouse, step.name)] if step.is_partitioned else None
    with explained(step.file):
        audit = Audit(warehouse, Model(step.table, step.sql(), []))
        audit.scan(days)
        return audit.check_results(days)


def examine_again(context: BusinessContext, step: Step, log: Logger) -> list[CheckResult]:
    """The checks on a feed and its files, which come of doing the step's work. Its draft is thrown away."""
    with explained(step.file), drafting(context, log) as draft:
        return step.build(StepContext(draft.warehouse, days=[])).check_results
