"""A file of JSON lines that grows by one short write at a time, so that a kill loses at most the last."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline_assets.home import sync_to_disk, write_text


@dataclass(frozen=True)
class Journal:
    """Its writers must hold one lock."""

    path: Path

    def read(self) -> Iterator[Any]:
        with suppress(FileNotFoundError):
            for line in filter(None, self.path.read_bytes().splitlines()):
                with suppress(ValueError):  # It was cut off, and so was never acknowledged.
                    yield json.loads(line)

    def append(self, entries: Iterable[object]) -> None:
        if not (lines := _lines(entries)):
            return
        is_new = not self.path.exists()
        with self.path.open("ab") as file:
            file.write(lines.encode())
            file.flush()
            os.fsync(file.fileno())
        if is_new:
            sync_to_disk(self.path.parent)

    def rewrite(self, entries: Iterable[object]) -> None:
        write_text(self.path, _lines(entries))


def _lines(entries: Iterable[object]) -> str:
    """Each starts with its line break, which also ends a line that was cut off."""
    return "".join(f"\n{json.dumps(entry)}" for entry in entries)
