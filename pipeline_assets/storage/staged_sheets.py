"""What staging remembers of each sheet, so that it reads and merges a sheet again only when the result could differ."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.forms import PDF
from pipeline_assets.sql import is_among, literal
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import VERSION_LABEL, Proof
from pipeline_assets.storage.partition_state import save_partitions

IS_IN_FORCE = "merged_as <> '' and ended_by is null"
"""`StagedSheet.is_in_force` in SQL."""


@dataclass
class StagedSheet:
    sheet_id: int
    file_id: int
    source_file: str
    version: int
    name: str = ""
    records: int = 0
    staged_with: str = ""
    date_order: str = ""
    decimal: str = ""
    date_votes: list[int] = field(default_factory=lambda: [0, 0, 0])
    """How many of its dates need day first, need month first, and read both ways."""
    number_votes: list[int] = field(default_factory=lambda: [0, 0, 0])
    """The same for a decimal point and a decimal comma."""
    looks_grouped: bool = False
    """A column has values such as 900 and 12.500, whose point may well group thousands."""
    short_dates: list[int] = field(default_factory=list)
    """The first and last part of its dates that could start with a two-digit year: 2514 for 25/03/14."""
    has_sides: bool = False
    """Some of its numbers are marked DR or CR."""
    proved_negative: str = ""
    """Which of the two is below zero, if its file's balance tells."""
    sign_counts: list[int] = field(default_factory=list)
    """For each of the feed's `signed` columns in turn, how many values are above zero, and how many below."""
    pastes: list[list[int]] = field(default_factory=list)
    """Each block of rows that stands twice, in a feed with no key: its two positions, and its length."""
    currencies: list[str] = field(default_factory=list)
    """For each column with no unit that shows one, such as `amount EUR`."""
    own_interval: int | None = None
    """Seconds between its readings, where it has enough to tell and its stamps mark their ends."""
    stamp: int = 0
    """New each time that it is read."""
    days: list[date] = field(default_factory=list)
    day_rows: list[int] = field(default_factory=list)
    recheck_on: date | None = None
    """When a date in it stops being too far ahead."""
    merged_as: str = ""
    """What its file did to the version before it. Empty while the file is held."""
    merge_position: int = 0
    merged_with: list[str] = field(default_factory=list)
    """The answers that its merge relied on."""
    ended_by: int | None = None
    """Once none of its records is left, the sheet that took the place of the last."""
    snapshot_at: datetime | None = None

    @property
    def is_in_force(self) -> bool:
        """Whether its file counts, and some of its records have not been replaced."""
        return bool(self.merged_as) and self.ended_by is None

    def count_of_sign(self, column: int, sign: int) -> int:
        return self.sign_counts[2 * column + (sign < 0)] if self.sign_counts else 0


def read_staged_sheets(warehouse: Warehouse, feed: Feed) -> dict[int, StagedSheet]:
    rows = warehouse.rows(f"select * exclude (feed) from {sheets_of(feed)} order by merge_position, sheet_id")
    return {row["sheet_id"]: StagedSheet(**row) for row in rows}


def save_staged_sheets(warehouse: Warehouse, feed: Feed, sheets: list[StagedSheet], gone: Iterable[int]) -> None:
    if replaced := [*gone, *(sheet.sheet_id for sheet in sheets)]:
        warehouse.execute(f"delete from state.sheets where feed = ? and {is_among('sheet_id', replaced)}", feed.suffix)
        warehouse.insert("state.sheets", ({"feed": feed.suffix, **vars(sheet)} for sheet in sheets))


def is_recheck_due(warehouse: Warehouse, feed: Feed, today: date) -> bool:
    return bool(warehouse.value(f"select min(recheck_on) <= ? from {sheets_of(feed)}", today))


def contradicted_files(warehouse: Warehouse, feed: Feed) -> list[tuple[str, ...]]:
    """The label, path, status and `proof_detail` of those that are held or in force."""
    return warehouse.tuples(f"""
        select {VERSION_LABEL}, source_file, status, proof_detail from ledger.files
        where feed = {literal(feed.suffix)} and proof = '{Proof.CONTRADICTED}'
            and (status = 'held' or id in (select file_id from {sheets_of(feed)} where {IS_IN_FORCE}))
        order by source_file, version""")


def proved_sheets_sql(feed: Feed) -> str:
    proved = f"select id from ledger.files where proof = '{Proof.PROVED}'"
    return f"select sheet_id from {sheets_of(feed)} where file_id in ({proved})"


def count_proved_files(warehouse: Warehouse, feed: Feed) -> tuple[int, int]:
    """Of the versions that have records left: how many are proved, and how many there are."""
    [(proved, files)] = warehouse.tuples(f"""
        select count(*) filter (proof = '{Proof.PROVED}'), count(*) from ledger.files
        where id in (select file_id from {sheets_of(feed)} where {IS_IN_FORCE})""")
    return proved, files


def readable_sheets(feed: Feed) -> str:
    """A subquery of the sheets that count, and of the pages of a PDF that waits until its owner has seen its rows."""
    return f"""(
    select sheet_id, source_file, version, name, sources from ledger.sheets join ledger.files on id = file_id
    where files.feed = {literal(feed.suffix)} and (status = 'loaded' or (status = 'held' and form = '{PDF}'))
)"""


def sheets_of(feed: Feed) -> str:
    """The feed's staged sheets, as a subquery."""
    return f"(select * from state.sheets where feed = {literal(feed.suffix)})"


def staging_relation(feed: Feed, kind: str) -> str:
    """The name of one of the tables and views behind a feed's `stg_`, `err_` and `old_`."""
    return f"staging.{feed.suffix}__{kind}"


def drop_undeclared_feeds(warehouse: Warehouse, feeds: Sequence[Feed]) -> None:
    """No erasure would reach what staging kept for them. Their raw records stay, so declaring one brings it back."""
    own = tuple(staging_relation(feed, "") for feed in feeds)
    relations = {f"staging.{name}": kind for name, kind in warehouse.relations("staging").items()}
    if undeclared := [name for name in relations if not name.startswith(own)]:
        for name in undeclared:
            warehouse.execute(f"drop {relations[name]} {name}")
            save_partitions(warehouse, name, [], None)
        for table in ("state.sheets", "state.typed_files"):
            warehouse.execute(f"delete from {table} where not {is_among('feed', (feed.suffix for feed in feeds))}")
