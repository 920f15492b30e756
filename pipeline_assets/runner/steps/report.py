"""The step that writes a business's report."""

from collections.abc import Collection, Sequence
from functools import cached_property

from pipeline_assets import __version__
from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.declarations.tables import Table
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text
from pipeline_assets.runner.steps.base import Built, Job, Step
from pipeline_assets.storage.check_results import read_findings
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states


class ReportStep(Step):
    checks = ()
    is_report = True

    def __init__(self, pipeline: Pipeline, inputs: Sequence[str]) -> None:
        super().__init__(pipeline)
        self.inputs = inputs
        self.table = Table("report", f"The owner's page, reports/{pipeline.name}.html.")
        self.path = pipeline.home.report(pipeline.name)
        self.file = pipeline.folder / "report.py"
        self._exhibits: dict[str, str] = {}

    @cached_property
    def definition(self) -> str:
        files = [self.pipeline.folder / name for name in ("report.py", "metrics.yml")]
        code = [file.read_bytes() for file in files if file.exists()]
        return fingerprint(__version__, self.pipeline.business.title, code, dict(self.pipeline.settings))

    def sql(self) -> str:
        return ""

    def create_empty(self, warehouse: Warehouse) -> None:
        """Nothing is built on a report."""

    def exists(self, relations: Collection[str]) -> bool:
        return self.path.exists()

    def is_due(self, warehouse: Warehouse) -> bool:
        """The page shows every table's warnings, so it is due when any was built after it."""
        states = read_states(warehouse)
        return self.name not in states or states[self.name].state != self._state(warehouse)

    def build(self, job: Job) -> Built:
        from pipeline_assets.reporting.report.render import render_report  # Loads the charting library.

        html, self._exhibits = render_report(job.warehouse, self.pipeline)
        write_text(self.path, html)
        return Built(self._state(job.warehouse), None, [])

    def exhibits(self, warehouse: Warehouse) -> dict[str, str]:
        return self._exhibits

    def _state(self, warehouse: Warehouse) -> str:
        tables = sorted((name, state.state) for name, state in read_states(warehouse).items() if name != self.name)
        return fingerprint(tables, [finding.messages for finding in read_findings(warehouse)])
