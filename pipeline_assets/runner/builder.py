"""What Dagster's op asks for: a build, and then a description of each table that was published."""

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.progress import Logger, Progress
from pipeline_assets.runner.inspection.description import Description, describe
from pipeline_assets.runner.outcomes import Outcome, Request
from pipeline_assets.runner.steps.base import Step
from pipeline_assets.storage.connection import Warehouse


class Builder:
    """Does both in this process."""

    def build(self, context: BusinessContext, request: Request, log: Logger, progress: Progress) -> list[Outcome]:
        from pipeline_assets.runner.build import build  # Loading the definitions needs no engine.

        return build(context, request, log, progress)

    def describe(self, warehouse: Warehouse, step: Step) -> Description:
        return describe(warehouse, step)
