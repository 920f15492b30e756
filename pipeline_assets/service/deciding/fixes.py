"""Making, undoing and listing fixes."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property

import polars as pl

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.fixes import FIXES, WHOLE_LINE, Fix, Place, fixes_of
from pipeline_assets.declarations.columns import Children, Day, Exact, Number, Person, Time
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.build import Run
from pipeline_assets.engine.graph import graph_of, upstream_of
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.formatting import as_text
from pipeline_assets.ingest.forget import versions_of
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.ingest.raw_store import read_part, scan_sheet
from pipeline_assets.ingest.reshaping import is_left_out
from pipeline_assets.ingest.stored_names import stored_name
from pipeline_assets.ingest.unpivoted import unpivoted_columns
from pipeline_assets.progress import Logger
from pipeline_assets.readers.sheets import SET_ASIDE, cell_names
from pipeline_assets.service.deciding.author import moment, storable
from pipeline_assets.service.reading import drafting_in_todays_format
from pipeline_assets.staging.conform import Conformer
from pipeline_assets.staging.fixes.finding import RowFinder, WrittenRows, telling_columns, whole_row
from pipeline_assets.staging.fixes.search import written_rows
from pipeline_assets.staging.fixes.state import FixState, read_standings
from pipeline_assets.staging.fixes.values import plain_values
from pipeline_assets.staging.format_inference import FormatInference
from pipeline_assets.staging.raw_batches import RawBatch
from pipeline_assets.staging.references import copied_columns
from pipeline_assets.staging.tables import errors_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import StoredSheet, read_ledger
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.storage.staged_sheets import read_staged_sheets
from pipeline_assets.wording import listed

_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.(\d*))?|\.(\d+))|")


@contextmanager
def trial_for(context: BusinessContext, place: Place, log: Logger) -> Iterator[Warehouse]:
    """A draft that is thrown away. A file that a failed run left waiting is staged in it, for its rows."""
    with drafting_in_todays_format(context, log) as draft:
        file = stored_name(draft.warehouse, context, place.file)
        for feed in context.business.feeds:
            if any(version.status == "waiting" for version in read_ledger(draft.warehouse, feed, file)):
                staging = [f"stg_{feed.suffix}"]
                Run(draft, Request([*upstream_of(graph_of(context), staging), *staging])).build_tables()
        yield draft.warehouse


class SourceRow:
    """One record of a file, as it is written. `fix` tries its values in the warehouse, so it takes a draft."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext, place: Place) -> None:
        self.warehouse, self.context, self.line = warehouse, context, place.line
        self.feed, versions = versions_of(warehouse, context, place.file, place.version)
        self.staged = read_staged_sheets(warehouse, self.feed)
        readable = [v for v in versions if v.sheets and all(sheet.sheet_id in self.staged for sheet in v.sheets)]
        if not readable or (versions[-1].status == "waiting" and versions[-1] not in readable):
            raise UsageError(
                f"{versions[-1].label} has no rows to fix: it is {versions[-1].status}. {versions[-1].message}"
            )
        self.version = readable[-1]
        columns = unpivoted_columns(self.version)
        self.by_column = {columns[sheet.sheet_id]: sheet for sheet in self._sheets(place)}
        """Where the row is unpivoted, it has several records."""
        column = self._column(place)
        self.sheet = self.by_column[column]
        self.place = Place(self.version.source_file, self.line, self.sheet.name, self.version.version, column)
        staged = [v for v in read_ledger(warehouse, self.feed) if v.sheets and v.sheets[0].sheet_id in self.staged]
        formats = FormatInference(context, self.feed, Answers(context, self.feed), staged, self.staged.values())
        self.source_format = formats.of(self.version, self.sheet)
        part = next(part for part in self.sheet.parts if part.last_line >= self.line)
        table = read_part(ParquetFolder.raw(context, self.feed), part, cell_names(len(self.sheet.header)))
        self.written = WrittenRows(context, self.feed, RawBatch([table], pl.Series([self.line])), self.source_format)

    @property
    def is_broken(self) -> bool:
        return bool(len(self.written.positions(are_broken=True)))

    def text(self, name: str) -> str:
        return str(self.written.texts(name, pl.Series([0], dtype=pl.UInt32))[0])

    @cached_property
    def fixable(self) -> list[str]:
        copied = [column for reference in self.feed.references for column in copied_columns(self.feed, reference)]
        return [c.name for c in self.feed.read if c not in copied and not isinstance(c, Children)]

    @cached_property
    def fixes(self) -> list[Fix]:
        """Those that are on it, the oldest first."""
        finder = RowFinder(self.feed, fixes := fixes_of(self.context, self.feed))
        found = (one for rows in (self._whole_sheet() if fixes else ()) for one in finder.found_in(rows))
        own = [one.fix for one in found if one.line == self.line]
        return [fix for fix in fixes if fix in own and (self.sheet.sheet_id, fix.id) not in finder.in_doubt()]

    def fix(self, given: Mapping[str, object], by: str, why: str) -> Fix:
        """With no values, it is dropped. A fix takes the place of earlier ones for its cells."""
        values = {name: as_text(value).strip() for name, value in given.items()}
        for name in (name for name in values if name not in self.fixable):
            raise UsageError(
                f"{self.feed.folder} has no column {name} that its files give. {suggest(name, self.fixable)}"
            )
        self._refuse_what_is_left_out(values)
        people = [value for name, value in values.items() if isinstance(self.feed.column(name), Person)]
        keep = storable(self.warehouse, self.context, *people[:1])
        values = {name: self._stored(name, value, keep(value)) for name, value in values.items()}
        kept = {fix.id: _without(fix, values) for fix in self.fixes}
        fix = Fix(
            self.place.file, self.line, self._identity(values), keep(by), moment(), values, keep(why), self.sheet.name
        )
        if values:
            self._try([*filter(None, kept.values())], fix)
        if len(lines := self._lines_like(fix)) > 1 and not self.is_broken:  # Their order is no lasting way to tell.
            fix = replace(fix, row=fix.row | {name: self.text(name) for name in whole_row(self.feed)})
            lines = self._lines_like(fix)
        fix = replace(fix, nth=lines.index(self.line), among=len(lines))
        FIXES.edit(self.context.home, lambda fixes: [*filter(None, (kept.get(one.id, one) for one in fixes)), fix])
        return fix

    def _sheets(self, place: Place) -> list[StoredSheet]:
        sheets = self.version.sheets
        if place.sheet and not (sheets := [sheet for sheet in sheets if sheet.name == place.sheet]):
            names = dict.fromkeys(sheet.name for sheet in self.version.sheets if sheet.name)
            raise UsageError(f"{self.version.label} has no sheet {place.sheet}. {suggest(place.sheet, names)}")
        rows = [
            (sheet, problem or "")
            for sheet in sheets
            if sheet.parts and 0 < self.line <= sheet.parts[-1].last_line
            for problem in scan_sheet(self.context, self.feed, sheet, [self.line])
            .select("problem")
            .collect()["problem"]
        ]
        if not (found := [sheet for sheet, problem in rows if not problem.startswith(SET_ASIDE)]):
            reason = f": {rows[0][1].removeprefix(SET_ASIDE)}" if rows else ""
            raise UsageError(f"{self.version.label} has no record on line {self.line}{reason}.")
        if len(names := dict.fromkeys(sheet.name for sheet in found)) > 1:
            raise UsageError(f"The sheets {listed(names)} each have a row {self.line}. Name one with --sheet.")
        return found

    def _column(self, place: Place) -> str:
        """The one that is named, or else the row's only one, or else its only one with an error."""
        columns = [*self.by_column]
        if place.column:
            columns = [column for column in columns if column.casefold() == place.column.strip().casefold()]
        elif len(columns) > 1:
            errors = f"select sheet_id from {errors_table(self.feed)} where source_line = {self.line}"
            faulty = self.warehouse.column(errors)
            columns = [column for column in columns if self.by_column[column].sheet_id in faulty]
        if len(columns) == 1:
            return columns[0]
        if not any(self.by_column):
            raise UsageError(f"Line {self.line} is one record, so it takes no --column.")
        raise UsageError(f"Line {self.line} has a record under {listed(self.by_column)}. Name one with --column.")

    def _refuse_what_is_left_out(self, values: Mapping[str, str]) -> None:
        """`keep` and `drop` act on the file as it is written, so such a row would go on counting."""
        layout, header = self.context.layout_for(self.feed, self.version.source_file), self.sheet.header
        for name, value in values.items():
            cells = (header[s.position] for s in self.sheet.sources if s.column == name and s.position is not None)
            if is_left_out(layout, [name, *cells], value):
                raise UsageError(f"Rows with {name}={value} are in no total. Leave this row out instead: use --drop.")

    def _whole_sheet(self) -> Iterator[WrittenRows]:
        return written_rows(self.context, self.feed, [self.sheet], self.source_format)

    def _lines_like(self, fix: Fix) -> list[int]:
        alike = RowFinder(self.feed, [fix]).alike
        return [line for rows in self._whole_sheet() for _, _, line, _ in alike(rows)]

    def _identity(self, values: Mapping[str, str]) -> dict[str, str]:
        if self.is_broken:
            return {WHOLE_LINE: self.text(WHOLE_LINE)}
        balance = [self.feed.balance.column] if self.feed.balance else []
        key = [name for name in self.feed.key or balance if not self.feed.column(name).derive]
        unread = [name for name in key if not self.text(name) or self.written.parsed[name]["is_bad"][0]]
        return {name: self.text(name) for name in telling_columns(self.feed, [*values], unread)}

    def _stored(self, name: str, value: str, storable_value: str) -> str:
        """Refuses what isn't written plainly, or wouldn't be staged as it is written."""
        column = self.feed.column(name)
        if isinstance(column, Person) and (key := verified_key(self.warehouse, self.context)):
            return value and key.mask(value)
        if isinstance(column, Number):
            if not (found := _PLAIN_NUMBER.fullmatch(value)):
                raise UsageError(f"{name} takes {column.expected}, with a point and no thousands mark, like 1234.50.")
            if isinstance(column, Exact) and len((found[1] or found[2] or "").rstrip("0")) > column.places:
                raise UsageError(f"{name} has {column.places} decimal places, and {value} has more.")
        if plain_values(self.context, column, [value], {})["is_bad"][0]:
            example = f", like 2025-03-14{' 08:30' * isinstance(column, Time)}" * isinstance(column, Day)
            raise UsageError(f"{name} takes {column.expected}{example}.")
        return storable_value if column.sql_type == "VARCHAR" else value

    def _try(self, earlier: list[Fix], fix: Fix) -> None:
        """Refuses a value that its column would reject, or that would break a rule."""
        named = {name for one in (*earlier, fix) for name in one.values}
        in_cells = {source.column for source in self.sheet.sources if source.constant is None}
        if self.is_broken and (missing := [name for name in self.fixable if name in in_cells - named]):
            raise UsageError(
                f"Line {self.line} is broken, so its cells may be out of place. Give {listed(missing)} too."
            )
        before = self._faults(earlier)
        for name, reason in self._faults([*earlier, fix]):
            if name in fix.values:
                raise UsageError(
                    f"{name}={fix.values[name]} is refused: expected {reason.rpartition(': expected ')[2]}."
                )
            if (name, reason) not in before and not self.is_broken:
                raise UsageError(f"With {fix.change}, the row would have an error: {reason}.")

    def _faults(self, fixes: list[Fix]) -> list[tuple[str, str]]:
        (store := TypedStore(self.warehouse, self.context, self.feed)).create_tables()
        job = self.sheet, copy(self.staged[self.sheet.sheet_id]), self.source_format
        conformer = Conformer(store, [job], [replace(fix, nth=0, among=1) for fix in fixes])
        return conformer.faults_of(self.written.records, self.source_format)


def _without(earlier: Fix, values: Mapping[str, str]) -> Fix | None:
    """What is left of a fix after a later one of its row. A drop gives way to any."""
    left = {name: value for name, value in earlier.values.items() if name not in values}
    return replace(earlier, values=left) if left else None


def undo_fixes(warehouse: Warehouse, context: BusinessContext, place: Place) -> list[Fix]:
    """Those that lapsed at this place, or else those that are on its row."""
    file = stored_name(warehouse, context, place.file)
    standings = {fix: one for feed in context.business.feeds for fix, one in read_standings(warehouse, feed).items()}
    lapsed = [
        fix
        for fix in FIXES.read(context.home)
        if (fix.file, fix.line) == (file, place.line) and place.sheet in ("", fix.sheet)
        if fix.id in standings and standings[fix.id].state is FixState.LAPSED
    ]
    if not (undone := lapsed or SourceRow(warehouse, context, place).fixes):
        raise UsageError(f"{place} has no fix. `pipeline fix {context.name}` lists them.")
    FIXES.edit(context.home, lambda fixes: [fix for fix in fixes if fix not in undone])
    return undone
