"""The ledger: every version of every file that was ever seen, and where its records are kept."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import split_name
from pipeline_assets.readers.limits import UNKNOWN_ENCODING
from pipeline_assets.sql import is_among, literal
from pipeline_assets.storage.connection import Row, Warehouse

Status = Literal["loaded", "held", "waiting", "refused", "duplicate", "forgotten", "discarded"]

NOT_YET = 2**31
"""Later than any run."""

WITHHELD = "#WITHHELD!"
"""Stored in place of a cell that may hold a name. Like a spreadsheet's error, it is a bad value of any type."""


class Proof(StrEnum):
    PROVED = "proved"
    """Its claims hold, and cover every record."""
    UNPROVED = "unproved"
    CONTRADICTED = "contradicted"
    ACCEPTED = "accepted"
    """It is contradicted, and its owner has it count."""


NO_CLAIMS = "It has no total or balance to hold it against."

RAW_FILES = f"""
select files.feed, source_file, version, status, message,
    case when status = 'loaded' then coalesce(sum(records + set_aside), 0) else 0 end::bigint as rows_read,
    sha256, size_bytes, make_timestamp(modified_ns // 1000) as modified_at, loaded_at,
    coalesce(proof, if(status in ('loaded', 'held'), '{Proof.UNPROVED}', null)) as proof,
    coalesce(proof_detail, if(status = 'loaded', '{NO_CLAIMS}', null)) as proof_detail
from ledger.files
left join ledger.sheets on sheets.file_id = files.id
group by files.feed, source_file, version, status, message, sha256, size_bytes, modified_ns, loaded_at,
    files.proof, files.proof_detail
"""

VERSION_LABEL = "source_file || if(version > 1, ' (version ' || version || ')', '')"
"""`Version.label` in SQL."""

UNKNOWN_COLUMNS = """
select source_file, version, list_sort(list_distinct(flatten(list(unknown_columns)))) as unknown_columns
from ledger.files join ledger.sheets on file_id = id group by all
"""


class Source(NamedTuple):
    """Where a column's text comes from: a cell of each record, or a constant in the settings."""

    column: str
    position: int | None = None
    factor: float = 1.0
    constant: str | None = None
    offset: float | None = None
    """Added after the factor, as for degrees Fahrenheit."""
    unit: str | None = None
    """The unit that its header gives, if that is not the column's."""


class Part(NamedTuple):
    """One Parquet file of the raw store."""

    name: str
    last_line: int
    checksum: str


class Stated(NamedTuple):
    """A total or a balance above a sheet's header."""

    line: int
    kind: str
    """A `ClaimKind`."""
    text: str
    column: str | None
    """The one that it stands over."""


@dataclass
class StoredSheet:
    sheet_id: int
    name: str
    form: str
    header: list[str]
    parts: list[Part]
    records: int
    sources: list[Source]
    unknown_columns: list[str]
    people: list[str] = field(default_factory=list)
    """The masked names in it, by which one that is typed into another cell is recognised."""
    set_aside: int = 0
    """How many of its rows are no records, such as totals. They are stored too, and are not among `records`."""
    is_reshaped: bool = False
    """A layout has joined, filled or unpivoted its cells, so they are not those of its source text."""
    stated: list[Stated] = field(default_factory=list)
    struck: list[int] = field(default_factory=list)
    """The lines whose figures are struck through."""

    @property
    def is_delimited(self) -> bool:
        return len(self.form) == 1


@dataclass
class Version:
    """One version of a file."""

    id: int
    """Stays the same when the file is renamed."""
    source_file: str
    version: int
    sha256: str
    size_bytes: int
    modified_ns: int
    read_with: str
    """A fingerprint of the declarations and layout that its header was matched with."""
    arrived_in: int = 0
    """The number of the run that first read it."""
    counted_in: int | None = None
    """The number of the run since which it has counted. None if it doesn't count."""
    loaded_at: datetime = field(default_factory=lambda: now())
    refusal: str | None = None
    is_forgotten: bool = False
    former_names: list[str] = field(default_factory=list)
    stays_a_correction: bool = False
    """It was renamed from a `-corrected` file, which takes no correction back."""
    date_order: str | None = None
    """How its dates were read when it came to count, so that no later file can move them."""
    decimal: str | None = None
    warnings: list[str] = field(default_factory=list)
    status: Status = "loaded"
    message: str = ""
    merged_before_as: str | None = None
    """What an earlier release did with it unasked. Today's rules ask nothing new about it."""
    proof: str | None = None
    """A `Proof`. None if it has no claims."""
    proof_detail: str | None = None
    proved_with: str | None = None
    """A fingerprint of all that its proof rests on."""
    origin: str | None = None
    """Where it came from. None if somebody put it in the folder."""
    received_at: datetime | None = None
    sheets: list[StoredSheet] = field(default_factory=list)

    @property
    def records(self) -> int:
        return sum(sheet.records for sheet in self.sheets)

    @property
    def named_as(self) -> str:
        """Its path or, if it stays a correction, the last path that said so."""
        paths = (self.source_file, *reversed(self.former_names * self.stays_a_correction))
        return next((path for path in paths if split_name(path)[1]), self.source_file)

    @property
    def corrections(self) -> int:
        """How many times over its name says that it is corrected."""
        return split_name(self.named_as)[1]

    @property
    def needs_encoding(self) -> bool:
        return (self.refusal or "").startswith(UNKNOWN_ENCODING)

    @property
    def label(self) -> str:
        return self.source_file + (f" (version {self.version})" if self.version > 1 else "")

    @property
    def label_in_feed(self) -> str:
        """Without the folders of its business and its feed."""
        return self.label.split("/", 2)[2]

    @property
    def counting_order(self) -> int:
        """One that doesn't count yet comes after all that do."""
        return NOT_YET if self.counted_in is None else self.counted_in


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def read_ledger(warehouse: Warehouse, feed: Feed, source_file: str | None = None) -> list[Version]:
    """The feed's versions, or one file's, in the order they were saved."""
    scope = f"feed = {literal(feed.suffix)}" + (f" and source_file = {literal(source_file)}" if source_file else "")
    files = warehouse.rows(f"select * exclude (feed) from ledger.files where {scope} order by source_file, version")
    versions = {row["id"]: Version(**row) for row in files}
    for row in warehouse.rows(f"""
        select * exclude (feed, position) replace (to_json(sources) as sources) from ledger.sheets
        where file_id in (select id from ledger.files where {scope}) order by position"""):
        row |= {"sources": list(_sources(row["sources"])), "parts": [Part(**part) for part in row["parts"]]}
        row |= {"stated": [Stated(**figure) for figure in row["stated"] or ()], "struck": row["struck"] or []}
        versions[row.pop("file_id")].sheets.append(StoredSheet(**row))
    return list(versions.values())


@lru_cache(maxsize=256)
def _sources(text: str) -> tuple[Source, ...]:
    """Thousands of sheets share a few of these."""
    return tuple(Source(**source) for source in json.loads(text))


def save_versions(warehouse: Warehouse, feed: Feed, versions: Iterable[Version]) -> None:
    files: list[Row] = []
    sheets: list[Row] = []
    for version in versions:
        files.append({"feed": feed.suffix} | {name: value for name, value in vars(version).items() if name != "sheets"})
        for position, sheet in enumerate(version.sheets):
            structs = {name: [one._asdict() for one in vars(sheet)[name]] for name in ("sources", "parts", "stated")}
            sheets.append({"feed": feed.suffix, "file_id": version.id, "position": position} | vars(sheet) | structs)
    delete_versions(warehouse, [file["id"] for file in files])
    warehouse.insert("ledger.files", files)
    warehouse.insert("ledger.sheets", sheets)


def delete_versions(warehouse: Warehouse, ids: list[int]) -> None:
    if ids:
        warehouse.execute(f"delete from ledger.files where {is_among('id', ids)}")
        warehouse.execute(f"delete from ledger.sheets where {is_among('file_id', ids)}")


def ledger_state(warehouse: Warehouse, feed: Feed) -> str:
    """Changes with all that staging takes from the ledger. Whether a file is held is staging's own doing."""
    digest = """
        select sum(hash(id, source_file, status in ('loaded', 'held'), refusal, sheet_id, sources, parts))
        from ledger.files left join ledger.sheets on file_id = id where files.feed = ?"""
    return str(warehouse.value(digest, feed.suffix))


def rows_read(warehouse: Warehouse, feed: Feed) -> int:
    return int(warehouse.value(f"select coalesce(sum(rows_read), 0) from ({RAW_FILES}) where feed = ?", feed.suffix))


def file_counts(warehouse: Warehouse, feed: Feed) -> dict[str, int]:
    """How many versions have each status."""
    return dict(Counter(warehouse.column("select status from ledger.files where feed = ?", feed.suffix)))


def proof_counts(warehouse: Warehouse, feed: Feed) -> dict[str, int]:
    """How many of the versions that count have each proof."""
    proofs = "select coalesce(proof, ?) from ledger.files where feed = ? and status = 'loaded' order by 1"
    return dict(Counter(warehouse.column(proofs, Proof.UNPROVED.value, feed.suffix)))


def counting_sheets(feed: Feed) -> str:
    """A subquery of the sheets whose records count, each with its file."""
    return f"""(
    select sheet_id, source_file, version, name, sources from ledger.sheets join ledger.files on id = file_id
    where files.feed = {literal(feed.suffix)} and status = 'loaded'
)"""


def raw_parts(warehouse: Warehouse, feed: Feed) -> dict[str, str]:
    """The checksum of each Parquet file that the feed's versions are kept in, unless they are forgotten."""
    listing = """
        select part.name, part.checksum from (
            select unnest(parts) as part from ledger.sheets join ledger.files on id = file_id
            where files.feed = ? and not is_forgotten
        )"""
    return dict(warehouse.tuples(listing, feed.suffix))


def stored_feeds(warehouse: Warehouse) -> list[str]:
    return warehouse.column("select distinct feed from ledger.files order by 1")


def known_people(warehouse: Warehouse) -> set[str]:
    return set(warehouse.column("select distinct unnest(people) from ledger.sheets"))


def file_remarks(warehouse: Warehouse) -> list[str]:
    """What was passed over in the latest version of each file, newest first."""
    return warehouse.column("""
        select source_file || ': ' || message from ledger.files
        where status = 'loaded'
        qualify version = max(version) over (partition by source_file) and message <> ''
        order by modified_ns desc, source_file""")


def forgotten_files(warehouse: Warehouse) -> list[tuple[str, str]]:
    """The path and the hash of each such version."""
    return warehouse.tuples("select source_file, sha256 from ledger.files where is_forgotten order by all")
