"""Dagster's storage for a home."""

import os
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock

from pipeline_assets.errors import UsageError
from pipeline_assets.home import write_text


def open_instance(folder: Path) -> dg.DagsterInstance:
    """Creates the storage if need be, one process at a time: Dagster's own set-up is not safe against a race."""
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "setup.lock"):
        if not (settings := folder / "dagster.yaml").exists():
            write_text(settings, Path(__file__).with_name("dagster.yaml").read_text(encoding="utf-8"))
        try:
            return dg.DagsterInstance.from_config(str(folder))
        except (dg.DagsterInvalidConfigError, yaml.YAMLError) as error:
            raise UsageError(f"In {settings}: {error}") from None
        except Exception as error:
            if module := _missing_module(error):
                package = module.partition(".")[0].replace("_", "-")
                raise UsageError(f"{settings} needs {module}. Install it with `pip install {package}`.") from None
            raise


def _missing_module(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, ModuleNotFoundError):
        return error.name if error else None
    return _missing_module(error.__context__)
