"""What Dagster's op asks for: a build, and then a description of each table that was published."""

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.outcomes import Outcome, Request
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.orchestration.inspection.description import Description, describe
from pipeline_assets.orchestration.worker import Worker
from pipeline_assets.progress import Logger, Progress
from pipeline_assets.storage.connection import Warehouse


class Builder:
    """Does both in this process."""

    def build(self, context: BusinessContext, request: Request, log: Logger, progress: Progress) -> list[Outcome]:
        from pipeline_assets.engine.build import build  # Loading the definitions needs no engine.

        return build(context, request, log, progress)

    def describe(self, warehouse: Warehouse, step: Step) -> Description:
        return describe(warehouse, step)


class WorkerBuilder(Builder):
    """If the op asks for what the worker was started on, it only has to wait."""

    def __init__(self, worker: Worker) -> None:
        self.worker, self.was_started = worker, False
        self.outcomes: list[Outcome] = []
        self.error: BaseException | None = None

    def build(self, context: BusinessContext, request: Request, log: Logger, progress: Progress) -> list[Outcome]:
        try:
            outcomes, self.was_started = self.worker.result(context.name), request == self.worker.requests[context.name]
            self.outcomes = outcomes if self.was_started else super().build(context, request, log, progress)
        except BaseException as error:
            self.error = error
            raise
        return self.outcomes

    def describe(self, warehouse: Warehouse, step: Step) -> Description:
        return self.worker.result(step.context.name) if self.was_started else super().describe(warehouse, step)
