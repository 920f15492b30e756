"""When a sensor or a schedule should start a run: what is stale, which files to wait for, and when to try again."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from pipeline_assets.decisions.answers import read_answers
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.plan import stale_steps
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import Home
from pipeline_assets.ingest.discovery import FeedFolder, SourceFile
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.history import last_run

DAGSTER = "Dagster"
"""What starts the runs that Dagster builds."""
RETRY_SECONDS = 3600
_QUICK_ATTEMPTS = 3
_PATIENCE = 3
"""A sensor waits so many times `quiet_seconds` for the last of the files that arrive together."""


@dataclass(frozen=True)
class Work:
    stale: list[str]
    waits_for: str
    """A file that may still be being copied, if the stale steps should wait for one."""
    inputs: str
    """A fingerprint of the files, code, settings, answers and others' runs that it would be done with."""


@dataclass(frozen=True)
class Attempts:
    """The unattended runs so far with the same inputs."""

    count: int
    ended_at: float
    said_why: bool
    """The last failed for a reason, and was not cut short."""

    def seconds_to_wait(self, context: BusinessContext) -> float:
        """A run that said why it failed would only fail again. One that was cut short gets a few more chances."""
        is_amended = context.database.exists() and context.database.stat().st_mtime > self.ended_at  # As by `forget`.
        is_hopeless = self.said_why or self.count >= _QUICK_ATTEMPTS
        return self.ended_at + RETRY_SECONDS - time.time() if is_hopeless and not is_amended else 0


def find_work(warehouse: Warehouse, context: BusinessContext, known: Collection[str], can_wait: bool) -> Work:
    """`known` are the steps that the caller can run. A sensor `can_wait` for its next tick."""
    graph = {name: step for name, step in graph_of(context).items() if name in known}
    quiet = context.running.quiet_seconds
    stale = stale_steps(warehouse, context, graph)
    folders = [FeedFolder(warehouse, context, feed) for feed in context.business.feeds if stale]
    unread = [file for folder in folders for file in folder.unseen()]
    ready = [(f.source_file, f.signature) for folder in folders for f in folder.files if f.age_seconds >= quiet]
    others = last_run(warehouse, not_started_by=DAGSTER)
    inputs = fingerprint(ready, code_fingerprint(context.home), read_answers(context.home), others)
    return Work(stale, _worth_waiting_for(unread, quiet, quiet * (_PATIENCE if can_wait else 1)), inputs)


def code_fingerprint(home: Home) -> str:
    """Covers the settings, and the declarations, SQL and metrics of the home's own businesses."""
    code = (file for file in sorted(home.businesses.glob("*/[!.]*")) if file.suffix in (".py", ".sql", ".yml"))
    return fingerprint([(str(file), file.read_bytes()) for file in (home.settings, *code) if file.is_file()])


def _worth_waiting_for(unread: list[SourceFile], quiet: float, patience: float) -> str:
    """Files that arrive together are loaded together, but one that never stops growing holds up no other."""
    if any(file.age_seconds >= patience for file in unread):
        return ""
    return next((file.source_file for file in unread if file.age_seconds < quiet), "")
