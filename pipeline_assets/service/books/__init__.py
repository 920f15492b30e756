"""The one public class. Each method imports what only it needs, so that the quick ones stay quick."""

from typing import TYPE_CHECKING

from pipeline_assets.engine.error_messages import explained
from pipeline_assets.metrics.queries import as_list
from pipeline_assets.quality.status import Status, status_of
from pipeline_assets.service.books.base import Names
from pipeline_assets.service.books.decisions import Decisions
from pipeline_assets.service.books.files import Files
from pipeline_assets.service.books.homes import Homes
from pipeline_assets.service.dagster_storage import finish_erasing
from pipeline_assets.service.reading import in_todays_format
from pipeline_assets.service.running import RunOptions, RunResult, fetch, fetch_and_run
from pipeline_assets.storage.snapshots import published_state

if TYPE_CHECKING:
    from pipeline_assets.fetch.fetcher import Fetched
    from pipeline_assets.service.model_tests.run import CaseResult


class Books(Homes, Decisions, Files):
    """One business in one home. It returns plain data, raises `PipelineError`, and never prints, prompts or exits.

    Each call reads the settings anew, and sees the newest run. `log` hears of waits, and `progress` of long work.
    """

    @explained()
    def fetch(self) -> "list[Fetched]":
        """Copies what is new at each source into `materials/`. A source's failure is in its result."""
        return fetch(self.context, self.log, self.progress)

    @explained()
    def run(
        self,
        *,
        reports: bool = True,
        rebuild: bool = False,
        select: Names = (),
        dry_run: bool = False,
        offline: bool = False,
        unattended: bool = False,
    ) -> RunResult:
        """Fetches, and builds what is stale. A held file or a failed check is in the result, and is not raised.

        An `unattended` run leaves a file that may still be being copied, as a schedule does.
        """
        context, options = self.context, RunOptions(reports, rebuild, as_list(select), dry_run, offline, unattended)
        result = fetch_and_run(context, options, self.caller, self.log, self.progress)
        finish_erasing(context)
        return result

    @explained()
    def status(self) -> Status:
        has_only_sources = (context := self.context).sources and not context.database.exists()
        with (published_state if has_only_sources else in_todays_format)(context, self.log) as warehouse:
            return status_of(warehouse, context)

    @explained()
    def test(self, *tables: str) -> "list[CaseResult]":
        """Runs the model tests of these tables, or of all. It touches no warehouse."""
        from pipeline_assets.service.model_tests.run import run_model_tests

        return list(run_model_tests(self.context, tables))
