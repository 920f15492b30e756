"""A business's steps, in an order in which they can be built."""

from collections.abc import Iterable

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.engine.steps.raw import FilesStep, RawStep
from pipeline_assets.engine.steps.report import ReportStep
from pipeline_assets.engine.steps.set_aside import ErrorsStep, OldStep
from pipeline_assets.engine.steps.staging import StagingStep
from pipeline_assets.engine.steps.tables import table_step
from pipeline_assets.errors import UsageError
from pipeline_assets.wording import listed

Graph = dict[str, Step]


def graph_of(context: BusinessContext) -> Graph:
    loading: list[Step] = [FilesStep(context)]
    for feed in context.business.feeds:
        staging = StagingStep(context, feed)
        loading += [RawStep(context, feed), staging, ErrorsStep(context, feed), OldStep(context, feed)]
    names = [step.name for step in loading] + [table.name for table in context.business.tables]
    tables = [table_step(context, table, names) for table in context.business.tables]
    _add_what_feeds_read({step.name: step for step in [*tables, *loading]})

    # Tables go as early as they can, so that a dimension is there before the facts that a view joins to it.
    graph = _in_order([*tables, *loading], context)
    for step in tables:
        step.graph = graph
    read = {name for step in graph.values() for name in step.inputs}
    marts = [
        name for name in graph if name.startswith(("fct_", "dim_")) or (name not in read and graph[name] in tables)
    ]
    return graph | {"report": ReportStep(context, marts or [step.name for step in loading if step.name[:4] == "stg_"])}


def upstream_of(graph: Graph, names: Iterable[str]) -> list[str]:
    """All that these are built on, in building order."""
    needed = {source for name in names for source in graph[name].inputs}
    for name in reversed(graph):
        if name in needed:
            needed.update(graph[name].inputs)
    return [name for name in graph if name in needed]


def downstream_of(graph: Graph, names: Iterable[str]) -> list[str]:
    """These and all that is built on them, in building order."""
    reached = set(names)
    for name, step in graph.items():
        if not reached.isdisjoint(step.inputs):
            reached.add(name)
    return [name for name in graph if name in reached]


def _add_what_feeds_read(steps: Graph) -> None:
    """A feed's checks and columns may read other tables. One that is built on the feed can't be its input too."""
    for step in (step for step in steps.values() if isinstance(step, StagingStep)):
        for name in sorted(step.mentioned.intersection(steps).difference(step.inputs)):
            behind = {name}
            while more := {source for one in behind for source in steps[one].inputs} - behind:
                behind |= more
            if step.name not in behind:
                step.inputs = [*step.inputs, name]


def _in_order(waiting: list[Step], context: BusinessContext) -> Graph:
    graph: Graph = {}
    while waiting:
        ready = next((step for step in waiting if all(name in graph for name in step.inputs)), None)
        if ready is None:
            circle = listed(step.name for step in waiting)
            raise UsageError(f"In {context.folder}, some of these read each other in a circle: {circle}.")
        graph[ready.name] = ready
        waiting.remove(ready)
    return graph
