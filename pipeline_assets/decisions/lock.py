"""One writer of decisions at a time, so that none loses another's change."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline_assets.home import Home


@contextmanager
def deciding(home: Home) -> Iterator[None]:
    """A thread that has it may take it again."""
    from filelock import FileLock

    home.cache.mkdir(exist_ok=True)
    with FileLock(home.cache / "answers.lock", is_singleton=True):
        yield
