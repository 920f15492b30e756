"""The ledger: every version of every file that was ever seen, and where its records are kept."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import is_among
from pipeline_assets.storage.connection import Row, Warehouse

Status = Literal["loaded", "refused", "duplicate", "forgotten", "discarded"]
WITHHELD = "#WITHHELD!"
"""Stored in place of a cell that may hold a name. Like a spreadsheet's error, it is a bad value of any type."""


class Source(NamedTuple):
    """Where a column's text comes from: a cell of each record, or a constant in the settings."""

    column: str
    position: int | None = None
    factor: float = 1.0
    constant: str | None = None


@dataclass
class StoredSheet:
    sheet_id: int
    name: str
    form: str
    header: list[str]
    part_ends: list[int]
    records: int
    sources: list[Source]
    unknown_columns: list[str]


@dataclass
class Version:
    source_file: str
    version: int
    sha256: str
    size_bytes: int
    modified_ns: int
    read_with: str
    """A fingerprint of the declarations and layout that its header was matched with."""
    loaded_at: datetime = field(default_factory=lambda: now())
    refusal: str | None = None
    is_forgotten: bool = False
    warnings: list[str] = field(default_factory=list)
    status: Status = "loaded"
    message: str = ""
    sheets: list[StoredSheet] = field(default_factory=list)

    @property
    def records(self) -> int:
        return sum(sheet.records for sheet in self.sheets)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def read_ledger(warehouse: Warehouse, feed: Feed, source_file: str | None = None) -> list[Version]:
    """The feed's versions, or one file's, in the order they were saved."""

    def rows(table: str, order: str, changes: str = "") -> list[Row]:
        scope = "feed = ? and source_file = coalesce(?, source_file)"
        return warehouse.rows(
            f"select * exclude (feed) {changes} from {table} where {scope} order by {order}", feed.suffix, source_file
        )

    versions = {
        (row["source_file"], row["version"]): Version(**row) for row in rows("ledger.files", "source_file, version")
    }
    for row in rows("ledger.sheets", "position", "replace (to_json(sources) as sources)"):
        del row["position"]
        version = versions[row.pop("source_file"), row.pop("version")]
        row["sources"] = list(_sources(row["sources"]))
        version.sheets.append(StoredSheet(**row))
    return list(versions.values())


@lru_cache(maxsize=256)
def _sources(text: str) -> tuple[Source, ...]:
    """Thousands of sheets share a few of these."""
    return tuple(Source(**source) for source in json.loads(text))


def save_ledger(warehouse: Warehouse, feed: Feed, versions: list[Version]) -> None:
    """Takes all versions of each file that is to be saved."""
    files, sheets = [], []
    for version in versions:
        files.append({"feed": feed.suffix} | {name: value for name, value in vars(version).items() if name != "sheets"})
        owner = {"feed": feed.suffix, "source_file": version.source_file, "version": version.version}
        for position, sheet in enumerate(version.sheets):
            sheets.append(owner | vars(sheet) | {"position": position, "sources": [s._asdict() for s in sheet.sources]})
    for table, rows in (("ledger.files", files), ("ledger.sheets", sheets)):
        warehouse.execute(f"delete from {table} where {is_among('source_file', {v.source_file for v in versions})}")
        warehouse.insert(table, rows)


def ledger_state(warehouse: Warehouse, feed: Feed) -> str:
    digest = """
        select sum(hash(source_file, version, status, message, sheet_id, sources))
        from ledger.files left join ledger.sheets using (feed, source_file, version) where feed = ?"""
    return str(warehouse.value(digest, feed.suffix))


def read_fact(warehouse: Warehouse, name: str) -> str | None:
    value: str | None = warehouse.value("select value from ledger.facts where name = ?", name)
    return value


def save_fact(warehouse: Warehouse, name: str, value: str) -> None:
    warehouse.execute("delete from ledger.facts where name = ?", name)
    warehouse.execute("insert into ledger.facts values (?, ?)", name, value)


RAW_FILES = """
select files.feed, source_file, version, status, message,
    case when status = 'loaded' then coalesce(sum(sheets.records), 0) else 0 end::bigint as rows_read,
    sha256, size_bytes, make_timestamp(modified_ns // 1000) as modified_at, loaded_at
from ledger.files
left join ledger.sheets using (feed, source_file, version)
group by files.feed, source_file, version, status, message, sha256, size_bytes, modified_ns, loaded_at
"""
