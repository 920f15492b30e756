"""Taking erased text out of Dagster's storage too, in a process of its own, so that no caller loads Dagster."""

import subprocess
import sys

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError


def finish_erasing(context: BusinessContext) -> None:
    """Until it has worked, each run tries again."""
    if not context.history_to_erase.exists():
        return
    folders = {folder for folder in (context.home.dagster, context.home.root / ".dagster") if folder.exists()}
    if folders:
        command = [
            sys.executable,
            "-m",
            "pipeline_assets.orchestration.hosting.erasing",
            str(context.home.root),
            context.name,
        ]
        done = subprocess.run([*command, *folders], capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise PipelineError(f"Dagster's storage still holds erased text, and the next run tries again. {reason}")
    context.history_to_erase.unlink(missing_ok=True)
