"""Taking erased text out of Dagster's storage too, in a process of its own, so that no caller loads Dagster."""

import json
import subprocess
import sys
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import Home, write_text

_ERASING = "pipeline_assets.orchestration.hosting.erasing"


def note_storage(home: Home, folder: Path) -> None:
    """A user's own Dagster project keeps its runs in a place that `pipeline erase` has no other way to know."""
    if (folder := folder.resolve()) not in (known := _noted(home)) and folder != home.root / ".dagster":
        write_text(_notes(home), json.dumps([*map(str, known), str(folder)]))


def finish_erasing(context: BusinessContext, but: Path | None = None) -> None:
    """Until it has worked, each run tries again. One of Dagster's sees to its own storage, and names it in `but`."""
    if not context.history_to_erase.exists():
        return
    usual = (context.home.dagster, context.home.root / ".dagster")
    if folders := {folder.resolve() for folder in (*usual, *_noted(context.home)) if folder.exists()} - {but}:
        command = [sys.executable, "-m", _ERASING, str(context.home.root), context.name]
        done = subprocess.run([*command, *folders], capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            reason = done.stderr.strip().rpartition("\n")[2]
            raise PipelineError(f"Dagster's storage still holds erased text, and the next run tries again. {reason}")
    context.history_to_erase.unlink(missing_ok=True)


def _noted(home: Home) -> list[Path]:
    noted = json.loads(_notes(home).read_bytes()) if _notes(home).exists() else []
    return [folder for folder in map(Path, noted) if folder.exists()]


def _notes(home: Home) -> Path:
    """Named after the home's place, so that erasing in a copy leaves the original's runs alone."""
    return home.root / "warehouse" / f"dagster-{fingerprint(home.root.resolve())[:8]}.json"
