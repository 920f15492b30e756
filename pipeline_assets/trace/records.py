"""From the records that a trace reached to their files, lines and text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.forms import PDF, STATEMENT
from pipeline_assets.sql import all_of, literal
from pipeline_assets.staging.fixes.state import fixes_by_record
from pipeline_assets.storage.ledger import StoredSheet, Version, read_ledger
from pipeline_assets.trace.follow import Follower
from pipeline_assets.trace.pointers import TablePointer
from pipeline_assets.trace.tables import RECORD_ID


@dataclass(frozen=True)
class Record:
    source_file: str
    source_line: int
    text: str
    fixes: Sequence[str] = ()
    """Each with who made it, when and why."""


@dataclass(frozen=True)
class SheetRecords:
    """The traced records of one file, or of one sheet of a workbook."""

    source_file: str
    source_version: int
    source_sheet: str
    place: str
    """Which version of the file and which sheet, where there are several, and whether its text is masked."""
    header: str
    count: int
    records: list[Record]
    """The first of them, as far as the limit goes."""
    origin: str | None = None
    """Where the file came from, unless somebody put it in the folder."""
    received_at: datetime | None = None


@dataclass(frozen=True)
class _Sheet:
    feed: Feed
    version: Version
    stored: StoredSheet
    has_other_versions: bool
    fixes: Mapping[tuple[int, int], list[str]]


class SourceLines:
    def __init__(self, context: BusinessContext, follower: Follower) -> None:
        self.context, self.follower, self.warehouse = context, follower, follower.scratch.warehouse
        self._sheets = cache(self._read_sheets)

    def by_root(self, most: int | None) -> dict[int, list[SheetRecords]]:
        """Each root's records, in the order of their files. At most so many of each feed have their text read."""
        found: dict[int, list[tuple[_Sheet, int, list[int]]]] = defaultdict(list)
        for feed, records in self._records().items():
            sheets, room = self._sheets(feed), dict[int, int]()
            first = "list(line order by line)" if most is None else f"min(line, {min(most, 999_999)})"
            groups = self.warehouse.tuples(f"select _root, sheet, count(*), {first} from ({records}) group by all")
            order = {sheet_id: at for at, sheet_id in enumerate(sheets)}
            for root, sheet_id, count, lines in sorted(
                (g for g in groups if g[1] in sheets), key=lambda g: order[g[1]]
            ):
                lines = lines if most is None else lines[: room.get(root, most)]
                room[root] = room.get(root, most or 0) - len(lines)
                found[root].append((sheets[sheet_id], count, lines))
        texts = self._texts([part for parts in found.values() for part in parts])
        return {root: [_described(*part, texts) for part in parts] for root, parts in found.items()}

    def _records(self) -> dict[str, str]:
        """For each feed, SQL for the distinct `_root`, `sheet` and `line`."""
        selects = defaultdict(list)
        for pointer, target in self.follower.reached:
            for feed in self.follower.tables.feeds_of(pointer.table):
                selects[feed.suffix].append(self._identified(feed, pointer, target))
        ordered = (feed.suffix for feed in self.context.business.feeds if feed.suffix in selects)
        return {feed: " union ".join(selects[feed]) for feed in ordered}

    def _identified(self, feed: Feed, pointer: TablePointer, target: str) -> str:
        if pointer.identity == RECORD_ID:
            return f"select _root, k0 as sheet, k1 as line from {target}"
        # Raw, rejected and replaced records name their place instead.
        places = [
            literal([str(sheet_id), sheet.version.source_file, str(sheet.version.version), sheet.stored.name])
            for sheet_id, sheet in self._sheets(feed.suffix).items()
        ]
        fields = {column: f"k{at}" for at, column in enumerate(pointer.identity)}
        same = all_of(
            f"place[{at}] = coalesce({fields[column]}::varchar, '')"
            for at, column in enumerate(("source_file", "source_version", "source_sheet"), start=2)
            if column in fields
        )
        return f"""
            select _root, place[1]::bigint as sheet, {fields["source_line"]} as line
            from {target} join unnest([{", ".join(places)}]::varchar[][]) as places(place) on {same}"""

    def _read_sheets(self, suffix: str) -> dict[int, _Sheet]:
        feed = self.context.business.feed(suffix)
        by_path, fixes = defaultdict(list), fixes_by_record(self.warehouse, feed)
        for version in read_ledger(self.warehouse, feed):
            if version.status == "loaded" and version.records:
                by_path[version.source_file].append(version)
        return {
            sheet.sheet_id: _Sheet(feed, version, sheet, len(versions) > 1 or version.version > 1, fixes)
            for versions in by_path.values()
            for version in versions
            for sheet in version.sheets
            if sheet.records
        }

    def _texts(self, parts: Sequence[tuple[_Sheet, int, list[int]]]) -> dict[tuple[str, int, int], str]:
        wanted: dict[tuple[str, int], set[int]] = defaultdict(set)
        for sheet, _, lines in parts:
            wanted[sheet.feed.suffix, sheet.stored.sheet_id].update(lines)
        return {
            (feed, sheet_id, line): text
            for (feed, sheet_id), lines in wanted.items()
            if lines
            for line, text in self._read(self._sheets(feed)[sheet_id], lines)
        }

    def _read(self, sheet: _Sheet, lines: set[int]) -> Iterator[tuple[int, str]]:
        from pipeline_assets.ingest.raw_store import scan_sheet  # Loads Polars.
        from pipeline_assets.readers.sheets import source_text

        records = scan_sheet(self.context, sheet.feed, sheet.stored, lines)
        yield from records.select("line", source_text(sheet.stored.header, sheet.stored.form)).collect().iter_rows()


def _described(sheet: _Sheet, count: int, lines: list[int], texts: dict[tuple[str, int, int], str]) -> SheetRecords:
    version, stored = sheet.version, sheet.stored
    sheet_name = f"{'page' if stored.form == PDF else 'sheet'} {stored.name}"
    places = [f"version {version.version}"] * sheet.has_other_versions + [sheet_name] * bool(stored.name)
    place = ", ".join(places + ["masked"] * sheet.feed.is_private)
    header = (stored.form if stored.is_delimited else " | ").join(stored.header) * (
        stored.form not in ("json", STATEMENT)
    )
    keys = [(sheet.feed.suffix, stored.sheet_id, line) for line in lines]
    records = [
        Record(version.source_file, key[2], texts.get(key, "(no longer stored)"), sheet.fixes.get(key[1:], []))
        for key in keys
    ]
    return SheetRecords(
        version.source_file,
        version.version,
        stored.name,
        place,
        header,
        count,
        records,
        version.origin,
        version.received_at,
    )
