"""A page as its run saved it, and what its links open to. Reading it takes no run and no report code."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pipeline_assets.errors import UsageError
from pipeline_assets.report.listings import ListingColumn, columns_of, line_of
from pipeline_assets.report.numbers import known_part, places_for, short_name, shown, total_of
from pipeline_assets.report.periods import Period, usual_periods
from pipeline_assets.report.records import Records, Selection
from pipeline_assets.report.view import Heading, Headline, Line, Listing, Overview, Place, Section, View
from pipeline_assets.storage.connection import Row, Warehouse

_LIST_PART, _STATEMENT_PART = 200, 5_000
_PLACE = ("source_file", "source_line", "source_sheet")


@dataclass(frozen=True)
class Lookup:
    """A `Selection`, as it is saved."""

    records: str
    title: str
    headings: list[str]
    condition_sql: str
    period: Period | None
    span: Period | None

    @classmethod
    def of(cls, one: Selection) -> "Lookup":
        return cls(one.records.id, shown(one.title), one.headings, one.condition_sql, one.period, one.span)


@dataclass(frozen=True)
class SavedPage:
    overview: Overview
    sheets: Mapping[str, View]
    lookups: Mapping[str, Lookup]
    records: Mapping[str, Records]

    @staticmethod
    def read(path: Path) -> "SavedPage | None":
        """None if there is none that this release can read. The next run with reports writes one."""
        try:
            return _adapter().validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def as_json(self) -> str:
        return _adapter().dump_json(self, exclude_defaults=True).decode()

    def opened(self, warehouse: Warehouse, link: str, first: date | None, last: date | None, part: int) -> View:
        """A sheet, or records as the warehouse has them now. A statement takes the days from `first` to `last`."""
        if sheet := self.sheets.get(link):
            return replace(sheet, sections=[self._with_records(warehouse, section) for section in sheet.sections])
        if not (lookup := self.lookups.get(link)):
            raise UsageError("That is no longer on the page. Go back to the page, and open it again.")
        if first and last and first > last:
            raise UsageError(f"The first day, {shown(first)}, is after the last, {shown(last)}.")
        if lookup.span and (first or last):
            first = first or min(lookup.span.first, last or date.max)
            lookup = replace(lookup, period=Period(first, last or max(lookup.span.last, first)))
        return _RecordsView(warehouse, self.records[lookup.records], lookup).view(part)

    def _with_records(self, warehouse: Warehouse, section: Section) -> Section:
        """A list that is too long to show in place stays a link."""
        views = {link: self.opened(warehouse, link, None, None, 1) for link in section.records}
        listings = [one for view in views.values() if view.parts == 1 for one in view.sections[0].listings]
        links = [link for link, view in views.items() if view.parts > 1]
        return replace(section, listings=[*section.listings, *listings], records=links)


class _RecordsView:
    def __init__(self, warehouse: Warehouse, records: Records, lookup: Lookup) -> None:
        self.warehouse, self.records, self.lookup = warehouse, records, lookup
        self.day = f"({records.day or 'null'})::date"
        days = f" and {lookup.period.sql(self.day)}" if lookup.period else ""
        self.rows_sql = f"from {records.source} where {lookup.condition_sql}{days}"
        self.totals = [heading for heading in records.totals if heading in lookup.headings]

    def view(self, part: int) -> View:
        lookup, records = self.lookup, self.records
        sums = "".join(f", sum({records.columns[h]}), count({records.columns[h]})" for h in self.totals)
        [(count, first, last, *figures)] = self.warehouse.tuples(
            f"select count(*), min({self.day}), max({self.day}){sums} {self.rows_sql}"
        )
        totals = {
            heading: total_of(known, 0 if heading in records.optional else count - filled)
            for heading, known, filled in zip(self.totals, figures[::2], figures[1::2], strict=True)
        }
        size = _STATEMENT_PART if lookup.span else _LIST_PART
        parts = max(1, -(-count // size))
        part = min(max(part, 1), parts)
        period = lookup.period or (Period(first, last) if first else None)
        listings = [self._listing(totals, size, (part - 1) * size, parts)] if count else []
        cells = dict(zip(lookup.headings, listings[0].total.cells, strict=False)) if count and listings[0].total else {}
        headlines = [Headline(heading, cells.get(heading, "0"), period=period) for heading in self.totals]
        return View(
            lookup.title,
            "" if count else "There are no records to show.",
            str(period or ""),
            [*headlines, Headline("Records", f"{count:,}", period=period)],
            [Section("", records.note, listings=listings)],
            lookup.period,
            usual_periods(lookup.span) if lookup.span else [],
            part,
            parts,
        )

    def _listing(self, totals: Row, size: int, offset: int, parts: int) -> Listing:
        records, headings = self.records, self.lookup.headings
        place = [name for name in _PLACE if name in self.warehouse.schema(f"from {records.source}")]
        place = place if set(_PLACE[:2]) <= set(place) else []
        selected = [*(records.columns[heading] for heading in headings), *place]
        order = ", ".join([f"{self.day} nulls last", *([place[0], *place[:0:-1]] if place else selected)])
        found = self.warehouse.tuples(
            f"select {', '.join(selected)}, {self.day} {self.rows_sql} order by {order} limit {size} offset {offset}"
        )
        rows = [{h: self._value(h, value) for h, value in zip(headings, row, strict=False)} for row in found]
        places = [
            Place(*row[len(headings) : -1])._replace(day=row[-1]) if place and row[len(headings)] else None
            for row in found
        ]
        columns = [
            replace(column, places=places_for([known_part(totals[h]), *(row[h] for row in rows)], h))
            if (h := column.heading.text) in totals
            else column
            for column in columns_of(rows, headings, self.totals[0] if self.totals else "")
        ]
        if place:
            columns.append(ListingColumn(Heading("Source", is_long=True), None))
            for row, where in zip(rows, places, strict=True):
                row["Source"] = where and f"{short_name(where.file)}, line {where.line}"
        lines = [line_of(row, columns, place=where) for row, where in zip(rows, places, strict=True)]
        cells = [column.cell(totals.get(column.heading.text, "")) for column in columns]
        total = Line([cells[0] or ("Total" if parts == 1 else "Total of all parts"), *cells[1:]]) if totals else None
        return Listing([column.heading for column in columns], lines, total, is_whole=True)

    def _value(self, heading: str, value: object) -> object:
        if value is None and heading in self.records.optional:
            return ""
        # Whole numbers that are not added up are mostly ids, which take no commas.
        return str(value) if type(value) is int and heading not in self.records.totals else value


@cache
def _adapter() -> TypeAdapter[SavedPage]:
    return TypeAdapter(SavedPage)
