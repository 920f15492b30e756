"""Dagster's storage for a home."""

import os
from pathlib import Path
from typing import Any

from dagster import DagsterInstance
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock

from pipeline_assets.home import write_text
from pipeline_assets.orchestration.event_log import KeptOpenEventLog

# `pipeline run` prints its own summary, and capturing its output would cost two more processes.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def open_instance(folder: Path) -> DagsterInstance:
    """Creates the storage if need be, one process at a time: Dagster's own set-up is not safe against a race."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "setup.lock"):
        if not (settings := folder / "dagster.yaml").exists():
            write_text(settings, Path(__file__).with_name("dagster.yaml").read_text(encoding="utf-8"))
        return DagsterInstance.from_ref(InstanceRef.from_dir(str(folder), overrides=_overrides(folder)))


def _overrides(folder: Path) -> dict[str, Any]:
    overrides: dict[str, Any] = {"compute_logs": _NO_CAPTURE, "telemetry": {"enabled": False}}
    defaults = InstanceRef.config_defaults(str(folder))
    # Storage that the user has chosen is left alone.
    if InstanceRef.from_dir(str(folder)).storage_data == defaults["storage"] and (log := defaults["event_log_storage"]):
        ours = {"module": KeptOpenEventLog.__module__, "class": KeptOpenEventLog.__name__}
        overrides["event_log_storage"] = ours | {"config": log.config_dict}
    return overrides
