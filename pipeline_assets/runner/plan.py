"""Which steps are stale. Quick, and needs neither Dagster nor Polars."""

from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.ingest.discovery import arrivals, misplaced_files
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.runner.graph import Graph, downstream_of, with_partitioned_inputs
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states


def has_data(pipeline: Pipeline) -> bool:
    """A business with no files and no warehouse is skipped."""
    if pipeline.database.exists():
        return True
    return any(arrivals(pipeline, feed) for feed in pipeline.business.feeds) or bool(misplaced_files(pipeline))


def stale_steps(warehouse: Warehouse, pipeline: Pipeline, graph: Graph, with_reports: bool = True) -> list[str]:
    """The steps that are stale, or will be once those before them are built, in building order."""
    verified_key(warehouse, pipeline)
    states, relations = read_states(warehouse), warehouse.relations()
    left_out = [] if with_reports else downstream_of(graph, (name for name, step in graph.items() if step.is_report))
    stale: list[str] = []
    for name, step in graph.items():
        if name not in left_out and (
            any(source in stale for source in step.inputs)
            or (name == "report" and stale)
            or name not in states
            or states[name].built_from != step.built_from(states)
            or not step.exists(relations)
            or step.is_due(warehouse)
        ):
            stale.append(name)
    return with_partitioned_inputs(graph, stale)
