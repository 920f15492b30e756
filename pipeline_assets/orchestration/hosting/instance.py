"""Dagster's storage for a home."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg
import yaml
from filelock import FileLock

from pipeline_assets.errors import UsageError
from pipeline_assets.home import write_text

_MOST_SECONDS_TO_SET_UP = 10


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
    with TemporaryDirectory(dir=folder) as aside:
        dg.DagsterInstance.local_temp(aside, overrides={"telemetry": {"enabled": False}}).dispose()
        for database in Path(aside).rglob("*.db"):
            (place := folder / database.relative_to(aside)).parent.mkdir(parents=True, exist_ok=True)
            try:
                place.hardlink_to(database)
            except FileExistsError:
                _wait_until_set_up(place)
            except OSError:  # On a disk with no links, Dagster sets it up in place.
                return


def _wait_until_set_up(database: Path) -> None:
    """Dagster stamps a database with its revision last."""
    end = time.monotonic() + _MOST_SECONDS_TO_SET_UP
    while time.monotonic() < end:
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database)) as connection:
            if connection.execute("select 1 from alembic_version").fetchall():
                return
        time.sleep(0.1)


def _missing_module(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, ModuleNotFoundError):
        return error.name if error else None
    return _missing_module(error.__context__)
