"""The step that writes a business's report."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.tables import Table
from pipeline_assets.engine.steps.base import Built, Step, StepContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text
from pipeline_assets.quality.freshness import stall
from pipeline_assets.quality.status import sources_of
from pipeline_assets.storage.check_results import read_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_failures, read_states

if TYPE_CHECKING:
    from pipeline_assets.report.render import Rendered

_SEAL = "\n<!-- "


class ReportStep(Step):
    checks = ()
    is_report = True

    def __init__(self, context: BusinessContext, inputs: Sequence[str]) -> None:
        super().__init__(context)
        self.inputs = inputs
        self.table = Table("report", f"The owner's page, reports/{context.name}.html.")
        self.path, self.data_path = context.home.report(context.name), context.home.report_data(context.name)
        self.file = context.folder / "report.py"

    @cached_property
    def definition(self) -> str:
        files = [*sorted(self.context.folder.glob("report*.*")), self.context.folder / "metrics.yml"]
        code = [file.read_bytes() for file in files if file.exists()]
        return fingerprint(__version__, self.context.business.title, code, dict(self.context.settings))

    def sql(self) -> str:
        return ""

    def create_empty(self, warehouse: Warehouse) -> None:
        """Nothing is built on a report."""

    def exists(self, relations: Collection[str]) -> bool:
        return self.path.exists()

    def is_due(self, warehouse: Warehouse) -> bool:
        """The page is written after its run is published, so it says itself which state of the tables it shows."""
        return not (self.data_path.exists() and self.path.read_bytes().endswith(self._seal(warehouse).encode()))

    def build(self, run: StepContext) -> Built:
        from pipeline_assets.report.render import Report  # Loads Jinja and Polars.
        from pipeline_assets.report.saved import SavedPage

        report = Report(run.warehouse, self.context)
        try:
            page = report.render()
        except Exception:
            # Whatever went wrong, the page that the owner has must not go on looking current.
            earlier = self.path.read_text(encoding="utf-8").rpartition(_SEAL)[0] if self.path.exists() else ""
            self._save(report.without_new_figures(earlier, SavedPage.read(self.data_path)), f"{_SEAL}stale -->\n")
            raise
        seal = self._seal(run.warehouse)
        return Built(seal, [], metadata=page.markdown, after_publishing=lambda: self._save(page, seal))

    def _save(self, page: "Rendered", seal: str) -> None:
        """The seal goes last, so that a run which is cut short leaves both files due."""
        write_text(self.data_path, page.saved.as_json())
        write_text(self.path, page.html + seal)

    def _seal(self, warehouse: Warehouse) -> str:
        tables = sorted((name, state.state) for name, state in read_states(warehouse).items() if name != self.name)
        problems = (
            [result.messages for result in read_check_results(warehouse)],
            [f.message for f in read_failures(warehouse)],
            [stall(warehouse, self.context, feed) for feed in self.context.business.feeds],
            *(source.problems for source in sources_of(self.context)),
        )
        return f"{_SEAL}{fingerprint(self.definition, tables, problems)} -->\n"
