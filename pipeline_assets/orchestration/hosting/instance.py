"""Dagster's storage for a home."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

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
            _create_storage(folder)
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


def _create_storage(folder: Path) -> None:
    """Aside, since a script may be setting it up in place, and two set-ups at once leave it unreadable for good."""
    if any(log.stem != "index" for log in folder.glob("history/runs/*.db")):
        return
    with TemporaryDirectory(dir=folder) as aside:
        dg.DagsterInstance.local_temp(aside, overrides={"telemetry": {"enabled": False}}).dispose()
        for name in ("history", "schedules"):
            with suppress(FileNotFoundError):
                (folder / name).rename(Path(aside, f"{name} before"))
            with suppress(OSError):  # The script was quicker, and then it is alone.
                Path(aside, name).rename(folder / name)


def _missing_module(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, ModuleNotFoundError):
        return error.name if error else None
    return _missing_module(error.__context__)
