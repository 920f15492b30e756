"""Where a number came from: the source file, line and text behind rows of any table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Table
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.sql import all_of, is_among, literal, quoted
from pipeline_assets.staging.tables import live_records
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.ledger import StoredSheet, read_ledger

_SAMPLE_FILES = 50


@dataclass(frozen=True)
class Origin:
    source_file: str
    source_line: int
    place: str
    """Which saving of the file, and which sheet, where there are several."""
    header: str
    text: str


@dataclass(frozen=True)
class Behind:
    """The records of one table that a total is made of."""

    table: str
    matched_on: list[str]
    count: int
    origins: list[Origin]


@dataclass(frozen=True)
class Traced:
    values: Row
    origin: Origin | None
    behind: list[Behind]


class Tracer:
    def __init__(
        self,
        warehouse: Warehouse,
        context: BusinessContext,
        tables: Mapping[str, Table],
        inputs: Mapping[str, Sequence[str]],
    ) -> None:
        self.warehouse, self.context, self.tables, self.inputs = warehouse, context, tables, inputs
        self._sheets: dict[str, list[tuple[int, StoredSheet]]] = {}

    def trace(self, name: str, where: str, rows: int, is_sample: bool, records: int) -> Iterator[Traced]:
        """`rows` of the table, each with at most so many `records` behind it."""
        has_source = "source_line" in self.warehouse.schema(name)
        picked = self._sample(name, where, rows, has_source) if is_sample else self._first(name, where, rows)
        for row in picked:
            if has_source and row["source_file"]:
                yield Traced(row, self._origin(row), [])
            else:
                sources = self.tables[name].traces_to or dict.fromkeys(self._nearest_with_source(name))
                yield Traced(row, None, [self._behind(row, self.tables[name], source, records) for source in sources])

    def _first(self, name: str, where: str, rows: int, order: str = "") -> list[Row]:
        return self.warehouse.rows(f"from {name} where (\n{where}\n) {order} limit {rows}")

    def _sample(self, name: str, where: str, rows: int, has_source: bool) -> list[Row]:
        """From as many different files as there are, without sorting a large table."""
        if not has_source:
            return self._first(name, where, rows, "order by random()")
        files = self.warehouse.tuples(f"""
            select source_file, flatten(list(days)) from work.sheets
            where records > 0 and {is_among("'stg_' || feed", self._staging_behind(name))}
            group by source_file order by random() limit {max(_SAMPLE_FILES, rows)}""")
        day = self.tables[name].day
        picked: list[list[Row]] = []
        for source_file, days in files:
            nearby = f"({quoted(day)} between {literal(min(days))} and {literal(max(days))} or {quoted(day)} is null)"
            scope = all_of(
                [f"\n{where}\n", f"source_file = {literal(source_file)}", nearby if day and days else "true"]
            )
            picked += filter(None, [self._first(name, scope, rows, "order by random()")])
            if len(picked) == rows:
                break
        in_turn = [of_file[turn] for turn in range(rows) for of_file in picked if turn < len(of_file)]
        return in_turn[:rows] or self._first(name, where, rows, "order by random()")

    def _staging_behind(self, name: str) -> set[str]:
        if name[:4] in ("raw_", "stg_", "err_", "old_"):
            return {f"stg_{name[4:]}"}
        return {staging for source in self.inputs[name] for staging in self._staging_behind(source)}

    def _nearest_with_source(self, name: str) -> Iterator[str]:
        for source in self.inputs[name]:
            yield from [source] if "source_line" in self.warehouse.schema(source) else self._nearest_with_source(source)

    def _behind(self, row: Row, table: Table, source: str, records: int) -> Behind:
        columns = self.warehouse.schema(source)
        shared = [name for name in table.key if name in columns]
        scope = all_of(f"{quoted(name)} = {literal(row[name])}" for name in shared)
        count = self.warehouse.value(f"select count(*) from {source} where {scope}")
        found = self._first(source, scope, records, ("order by source_file, source_line" if count < 100_000 else ""))
        return Behind(source, shared, count, [self._origin(record) for record in found])

    def _origin(self, row: Row) -> Origin:
        source_file, line = row["source_file"], row["source_line"]
        feed = next(feed for feed in self.context.business.feeds if feed.folder == source_file.split("/")[1])
        if source_file not in self._sheets:
            versions = read_ledger(self.warehouse, feed, source_file)
            self._sheets[source_file] = [
                (v.version, s) for v in versions if v.status == "loaded" for s in v.sheets if s.records
            ]
        candidates = [found for found in self._sheets[source_file] if row.get("source_version") in (None, found[0])]
        for version, sheet in self._likeliest_first(feed, row, candidates):
            texts = (
                scan_sheet(self.context, feed, sheet, [line]).select(source_text(sheet.header, sheet.form)).collect()
            )
            if texts.height:
                places = (
                    [f"version {version}"] if version > 1 or len({v for v, _ in self._sheets[source_file]}) > 1 else []
                )
                places += ([f"sheet {sheet.name}"] if sheet.name else []) + (["masked"] if feed.is_private else [])
                header = {"json": "", "xlsx": " | ".join(sheet.header)}.get(sheet.form, sheet.form.join(sheet.header))
                return Origin(source_file, line, ", ".join(places), header, texts.item())
        return Origin(source_file, line, "", "", "(no longer loaded; run the pipeline)")

    def _likeliest_first(
        self, feed: Feed, row: Row, sheets: list[tuple[int, StoredSheet]]
    ) -> list[tuple[int, StoredSheet]]:
        """One line of one path can be staged from several versions or sheets. The row's values tell which this is."""
        if len(sheets) < 2:
            return sheets
        scope = f"{is_among('_sheet', (sheet.sheet_id for _, sheet in sheets))} and source_line = {row['source_line']}"
        agreement = {
            record["_sheet"]: sum(name in row and row[name] == value for name, value in record.items())
            for record in self.warehouse.rows(f"from {live_records(feed)} where {scope}")
        }
        return sorted(sheets, key=lambda found: -agreement.get(found[1].sheet_id, 0))
