"""The Parquet files beside the database. Each is written once, carries a checksum, and never changes."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline_assets.declarations.columns import Note, Person
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import replacing
from pipeline_assets.sql import literal
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.seen_files import Seen, is_as_seen, read_seen, save_seen, sha256_of, signature_of

if TYPE_CHECKING:
    import pyarrow as pa


class DamagedFile(PipelineError):
    """A stored file is missing, or no longer has the bytes that were written."""


@dataclass(frozen=True)
class ParquetFolder:
    path: Path
    mark: str = ""
    """In a new file's name, it tells which columns were masked or withheld, even when the database is lost."""

    @classmethod
    def raw(cls, context: BusinessContext, feed: Feed) -> "ParquetFolder":
        private = sorted((c.name, c.privacy) for c in feed.columns if isinstance(c, Person | Note))
        return cls(context.raw_store / feed.suffix, f"-masked-{fingerprint(private)}" if private else "")

    @classmethod
    def typed(cls, context: BusinessContext, feed: Feed) -> "ParquetFolder":
        return cls(context.typed_store / feed.suffix)

    @property
    def name(self) -> str:
        """Its path within `warehouse/`."""
        return f"{self.path.parent.name}/{self.path.name}"

    def write(self, stem: str, content: memoryview) -> tuple[str, str]:
        """Returns the file's name and checksum. Other bytes get another name, so no reader's file is ever changed."""
        checksum = hashlib.sha256(content).hexdigest()
        name = f"{stem}-{checksum[:12]}{self.mark}.parquet"
        with replacing(self.path / name) as draft:
            draft.write_bytes(content)
        return name, checksum

    def read(self, name: str, checksum: str) -> bytes:
        path = self.path / name
        with suppress(FileNotFoundError):
            if hashlib.sha256(content := path.read_bytes()).hexdigest() == checksum:
                return content
        with suppress(OSError):
            os.utime(path)  # The next run then looks at it before it does anything else.
        raise DamagedFile(f"{path} is damaged or missing. The next run reads its records again from their source.")

    def scan_sql(self, names: Iterable[str], options: str = "") -> str:
        """A table function that reads these files, from wherever the database is by then."""
        paths = f"[state.folder() || {literal(f'{self.name}/')} || name for name in {literal(list(names))}]"
        return f"read_parquet({paths}, hive_partitioning = false{options})"

    def survey(
        self, warehouse: Warehouse, checksums: Mapping[str, str], just_written: Collection[str] = ()
    ) -> "Survey":
        """Checks the files against their checksums. One that is untouched since its last check is not read."""
        before, intact = read_seen(warehouse, self.name), {}
        for name, checksum in checksums.items():
            with suppress(OSError):
                stat = (self.path / name).stat()
                if (
                    name in just_written
                    or is_as_seen(before.get(name), stat)
                    or sha256_of(self.path / name) == checksum
                ):
                    intact[name] = Seen(signature_of(stat), checksum)
        return Survey(self, checksums.keys() - intact.keys(), intact, intact != before)


@dataclass(frozen=True)
class Survey:
    folder: ParquetFolder
    damaged: set[str]
    intact: dict[str, Seen]
    is_news: bool

    def save(self, warehouse: Warehouse) -> None:
        if self.is_news:
            save_seen(warehouse, self.folder.name, self.intact)


def as_arrow(numbers: Iterable[int]) -> "pa.Array":
    """By way of Polars. Given any Python value, Arrow first imports pandas, which is a tenth of a small run."""
    import polars as pl

    return pl.Series(list(numbers), dtype=pl.Int64).to_arrow()


def with_known_nulls(records: "pa.Table", *nullable: str) -> "pa.Table":
    """Declares the other columns that have no null to be never null, which is quicker to write and to read."""
    import pyarrow as pa

    columns = records.columns
    fields = (
        f.with_nullable(c.null_count > 0 or f.name in nullable) for f, c in zip(records.schema, columns, strict=True)
    )
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def define_folder(warehouse: Warehouse, database: Path) -> None:
    """Lets views find the Parquet files after the home is moved or copied.

    A view can't ask for its database's path, but DuckDB's default temporary folder is that path plus `.tmp`.
    A client that attaches the file, or sets that folder, gets the path of the last run.
    """
    temporary, ending = "current_setting('temp_directory')", literal(rf"{database.stem}\.duckdb(\.draft)?\.tmp$")
    folder = f"""case when regexp_matches({temporary}, {ending}) then regexp_replace({temporary}, {ending}, '')
        else {literal(f"{database.parent}{os.sep}")} end"""
    warehouse.execute(rf"create or replace macro state.folder() as regexp_replace({folder}, '([\[*?])', '[\1]', 'g')")


def referenced_files(warehouse: Warehouse, context: BusinessContext) -> set[str]:
    """Every Parquet file that a database needs, by its path within `warehouse/`."""
    listing = """
        select concat_ws('/', $1, feed, part.name) from (select feed, unnest(parts) as part from ledger.sheets)
        union all select concat_ws('/', $2, feed, name) from state.typed_files"""
    return set(warehouse.column(listing, context.raw_store.name, context.typed_store.name))


class TypedFile(NamedTuple):
    name: str
    checksum: str
    rows: int
    sheet_ids: list[int]


def read_typed_files(warehouse: Warehouse, feed: Feed) -> list[TypedFile]:
    listing = f"select {', '.join(TypedFile._fields)} from state.typed_files where feed = ?"
    return list(map(TypedFile._make, warehouse.tuples(listing, feed.suffix)))


def save_typed_files(warehouse: Warehouse, feed: Feed, files: Iterable[TypedFile]) -> None:
    warehouse.execute("delete from state.typed_files where feed = ?", feed.suffix)
    warehouse.insert("state.typed_files", ({"feed": feed.suffix, **file._asdict()} for file in files))
