"""The folder that holds a user's settings, files, warehouses and reports."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from pipeline_assets.errors import UsageError


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> "Home":
        return cls(Path(folder).expanduser().resolve())

    @classmethod
    def from_environment(cls) -> "Home":
        return cls.at(os.environ.get("PIPELINE_HOME") or ".")

    @property
    def settings(self) -> Path:
        return self.root / "pipeline.toml"

    @property
    def answers(self) -> Path:
        return self.root / "answers.toml"

    @property
    def materials(self) -> Path:
        return self.root / "materials"

    @property
    def businesses(self) -> Path:
        return self.root / "businesses"

    @property
    def mask_key(self) -> Path:
        return self.root / ".mask-key"

    @property
    def cache(self) -> Path:
        return self.root / ".cache"

    @property
    def dagster(self) -> Path:
        return Path(os.environ.get("DAGSTER_HOME") or self.root / ".dagster").expanduser().resolve()

    def database(self, business: str) -> Path:
        return self.root / "warehouse" / f"{business}.duckdb"

    def report(self, business: str) -> Path:
        return self.root / "reports" / f"{business}.html"

    def report_data(self, business: str) -> Path:
        """The same page as data, for `Books.page`."""
        return self.report(business).with_suffix(".json")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{uuid4().hex[:8]}.draft")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Makes a file's bytes, or a folder's names, outlast a power cut. Windows can't open a folder, and needs not."""
    if path.exists() and not (sys.platform == "win32" and path.is_dir()):
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_source(path: Path) -> str:
    """The text of settings, SQL or metrics that a user wrote."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not in UTF-8. Save it again as UTF-8.") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")
