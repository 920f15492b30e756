"""Which runs still have a process. Each holds a lock, which the system frees when it dies.

A process id would not tell: a container gives the same ids again after a restart.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from pipeline_assets.home import Home
from pipeline_assets.storage.locking import is_held


@contextmanager
def alive(home: Home, run_id: str) -> Iterator[None]:
    """Held by each part of a run while it works. Only a process that is killed leaves its marker behind."""
    from filelock import FileLock

    marker = _folder(home) / f"{run_id}.{uuid4().hex[:8]}.alive"
    marker.parent.mkdir(parents=True, exist_ok=True)
    try:
        # The marker comes after the lock and goes before it, so it is never seen unlocked while we live.
        with FileLock(marker.with_suffix(".lock")):
            marker.touch()
            try:
                yield
            finally:
                marker.unlink(missing_ok=True)
    finally:
        marker.with_suffix(".lock").unlink(missing_ok=True)


def is_alive(home: Home, run_id: str) -> bool:
    return any(map(_is_held, _folder(home).glob(f"{run_id}.*.alive")))


def killed_runs(home: Home) -> set[str]:
    unheld = [marker for marker in _folder(home).glob("*.alive") if not _is_held(marker) and marker.exists()]
    return {run_id for marker in unheld if not is_alive(home, run_id := marker.name.partition(".")[0])}


def forget_killed_run(home: Home, run_id: str) -> None:
    for file in _folder(home).glob(f"{run_id}.*"):
        file.unlink(missing_ok=True)


def _is_held(marker: Path) -> bool:
    return is_held(marker.with_suffix(".lock"))


def _folder(home: Home) -> Path:
    return home.cache / "processes"
