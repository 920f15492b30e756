"""Dagster's storage for a home."""

import os
from pathlib import Path

from dagster import DagsterInstance
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock

from pipeline_assets.home import Home, write_text

# `pipeline run` prints its own summary, and capturing its output would cost two more processes.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def open_instance(home: Home) -> DagsterInstance:
    """Creates the storage if need be, one process at a time: Dagster's own set-up is not safe against a race."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    home.dagster.mkdir(parents=True, exist_ok=True)
    with FileLock(home.dagster / "setup.lock"):
        if not (settings := home.dagster / "dagster.yaml").exists():
            write_text(settings, Path(__file__).with_name("dagster.yaml").read_text(encoding="utf-8"))
        overrides = {"compute_logs": _NO_CAPTURE, "telemetry": {"enabled": False}}
        return DagsterInstance.from_ref(InstanceRef.from_dir(str(home.dagster), overrides=overrides))
