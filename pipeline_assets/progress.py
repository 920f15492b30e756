"""How the engine tells whoever is waiting what it is doing."""

import time
from collections.abc import Callable

Logger = Callable[[str], object]
"""Takes a line of text for whoever is waiting."""

Progress = Callable[[str, int, int], object]
"""Takes what is being done, how much of it is done, and how much there is."""

_SECONDS_BETWEEN_LINES = 5


def no_op(*_: object) -> None:
    """A logger or progress callback that does nothing."""


def every_few_seconds(log: Logger) -> Progress:
    """Progress as lines in a log. Work that is soon done says nothing."""
    last = time.monotonic()

    def progress(work: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log(f"{work}: {done:,} of {total:,}")

    return progress
