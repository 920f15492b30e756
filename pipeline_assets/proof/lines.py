"""A file as it was written: the figures of all its rows, whether or not they count, and its claims about them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from pipeline_assets.decisions.fixes import Fix
from pipeline_assets.declarations.columns import Column, Day, Exact, Number, Reference, Text, Whole
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.raw_store import read_part, scan_sheet
from pipeline_assets.ingest.reshaping import NOT_KEPT
from pipeline_assets.names import header_key
from pipeline_assets.proof.figures import PLACES, as_units
from pipeline_assets.proof.fixed_lines import as_fixed
from pipeline_assets.readers.forms import PDF
from pipeline_assets.readers.sheets import SET_ASIDE, TOTALS_ROW, ClaimKind, cell_names
from pipeline_assets.readers.totals.labels import AROUND_A_NAME, claim_kind
from pipeline_assets.readers.totals.preamble import labelled_figures
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.sql import words_in
from pipeline_assets.staging.casting import Caster, cell_text
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch
from pipeline_assets.staging.tables import account_sql
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Part, StoredSheet
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.threads import map_ahead

_WRITTEN_PLACES = re.compile(r"[.,](\d\d?)\D*$")


@dataclass(frozen=True)
class Claim:
    """A row that says what others add up to, or what the balance is."""

    at: int
    kind: ClaimKind
    figures: dict[str, list[int]]
    """By column. There are two where no line shows which mark is the decimal one."""
    places: int
    """The decimals that its figures are written with."""
    line_above: int | None = None
    """Its line, if it stands above the header. It is then `at` the first row of its sheet."""


@dataclass(frozen=True)
class SheetAsRead:
    stored: StoredSheet
    source_format: SourceFormat
    shows_its_mark: bool = True
    fixes: Sequence[tuple[int, Fix]] = ()
    """Each with its line."""

    def marks(self, is_native: bool = False) -> list[str]:
        """The decimal marks that a claim may have. A workbook's own numbers have a point, whatever its text has."""
        others = ".," if is_native or not self.shows_its_mark else ""
        return list(dict.fromkeys([self.source_format.decimal, *others]))

    def figures_of(self, text: str) -> list[int]:
        """Of a cell that is in none of the feed's columns."""
        marks, negative = self.marks(is_native=not self.stored.is_delimited), self.source_format.negative
        read = (parse_numbers(pl.Series([text]), mark, is_exact=True, negative=negative) for mark in marks)
        return [figure for one in read for figure in as_units(one["value"]).drop_nulls()]


class Lines:
    """`rows` has one for each row of the file, in order, at position `at`:

    - `sheet` and `line`, where it stands; and `table`, which is its sheet, except that a PDF's pages are one.
    - `is_line`, if it is a record, good or bad; and `is_kept`, unless `keep` leaves it out.
    - `value <column>` for each of `columns`: zero if it is empty or the row is no line, and null if it can't be read.
    - `day`; and with a running balance, `account`, `move` (null if it can't be read) and `balance`.
    """

    def __init__(
        self,
        warehouse: Warehouse,
        context: BusinessContext,
        feed: Feed,
        sheets: Sequence[SheetAsRead],
        columns: Sequence[str],
    ) -> None:
        self.warehouse, self.context, self.feed, self.sheets, self.columns = warehouse, context, feed, sheets, columns
        self._folder = ParquetFolder.raw(context, feed)
        moving = words_in(context.sql(feed.movement_sql)) if feed.balance else set()
        self._moving = [column.name for column in feed.read if column.name in moving]
        self._dated = _dates_of(feed)[:1] if feed.balance else []
        parts = [(number, part) for number, sheet in enumerate(sheets) for part in sheet.stored.parts]
        rows = pl.concat(map(self._with_figures, map_ahead(self._parsed, parts, ahead=2)))
        self.form = sheets[0].stored.form
        self.rows = rows.with_row_index("at").with_columns(table=pl.col("sheet") * int(self.form != PDF))

    def place(self, at: int, line_above: int | None = None) -> str:
        sheet = self.sheets[self.rows["sheet"][at]].stored
        within = f" of {'page' if self.form == PDF else 'sheet'} {sheet.name}" * (len(self.sheets) > 1)
        return f"line {line_above or self.rows['line'][at]}{within}"

    def is_count(self, column: str) -> bool:
        """A count is never rounded, so its total must be exact."""
        return isinstance(declared := self.feed.column(column), Whole) and not declared.unit

    def values(self, column: str) -> pl.Series:
        return self.rows[f"value {column}"]

    @cached_property
    def claims(self) -> list[Claim]:
        found = self.rows.filter(pl.col("problem").str.starts_with(TOTALS_ROW))
        by_sheet = found.partition_by("sheet", as_dict=True).items()
        return sorted((c for (sheet,), rows in by_sheet for c in self._claims(sheet, rows)), key=lambda c: c.at)

    @cached_property
    def stated(self) -> list[Claim]:
        """The claims above the headers. Only a total that stands over a summed column has its figures by that name."""
        claims, summed = [], {column.name for column in self.feed.summed}
        for number, sheet in enumerate(self.sheets):
            at = self.rows["sheet"].search_sorted(number)
            for line, kind, text, column in sheet.stored.stated:
                if figures := sheet.figures_of(text):
                    name = column if column in summed and kind == ClaimKind.TOTAL else ""
                    claims.append(Claim(at, ClaimKind(kind), {name: figures}, _places(sheet, [text]), line))
        return claims

    @cached_property
    def ends(self) -> list[Claim]:
        """The opening and closing balances."""
        kinds = ClaimKind.OPENING, ClaimKind.CLOSING, ClaimKind.CARRIED
        return [claim for claim in self.claims if claim.kind in kinds and claim.figures]

    @cached_property
    def labels(self) -> pl.DataFrame:
        """For each row, all that a total could be grouped by: the text of its cells, and its month."""
        labels = pl.concat(map(self._cells_but_amounts, self.sheets), how="diagonal")
        labels = labels.select(pl.all().str.strip_chars().fill_null(""))
        for column in _dates_of(self.feed)[:1]:
            labels = labels.with_columns(month=self.read(column).dt.strftime("%Y%m"))
        return labels

    def read(self, column: Column) -> pl.Series:
        """Any other column, for each row."""
        parts = (self._cast(sheet, self._batch(sheet, part), [column]) for sheet, part in self._parts())
        return pl.concat(part[column.name]["value"] for part in parts).alias(column.name)

    def _cells_but_amounts(self, sheet: SheetAsRead) -> pl.DataFrame:
        amounts = {f"c{source.position}" for source in sheet.stored.sources if source.column in self.columns}
        cells = (pl.when(name not in amounts).then(name) for name in cell_names(len(sheet.stored.header)))
        return scan_sheet(self.context, self.feed, sheet.stored).select(cells).collect()

    def _parts(self) -> Iterator[tuple[SheetAsRead, Part]]:
        return ((sheet, part) for sheet in self.sheets for part in sheet.stored.parts)

    def _batch(self, sheet: SheetAsRead, part: Part, lines: pl.Series | None = None) -> RawBatch:
        table = read_part(self._folder, part, as_dictionaries=cell_names(len(sheet.stored.header)))
        return RawBatch([table], only_lines=lines)

    def _cast(self, sheet: SheetAsRead, batch: RawBatch, columns: Sequence[Column]) -> dict[str, pl.DataFrame]:
        """In the file's own units, and with no limits."""
        sources = [
            s._replace(factor=1.0, offset=None, unit=s.unit or self._own_unit(s.column, s.factor))
            for s in sheet.source_format.sources
        ]
        caster = Caster(self.context, sheet.source_format._replace(sources=tuple(sources)), {})
        return caster.columns(batch, list(map(_as_written, columns)))

    def _own_unit(self, name: str, factor: float) -> str | None:
        column = self.feed.column(name)
        return column.unit if factor == 1 and not column.convert else None

    def _parsed(self, job: tuple[int, Part]) -> pl.DataFrame:
        sheet, feed = self.sheets[job[0]], self.feed
        batch = self._batch(sheet, job[1])
        chained = [feed.balance.column, *self._moving, *feed.within] if feed.balance else []
        names = dict.fromkeys([*self.columns, *chained, *(column.name for column in self._dated)])
        parsed = self._cast(sheet, batch, list(map(feed.column, names)))
        figures = pl.DataFrame(
            [
                *(found["value"].alias(name) for name, found in parsed.items()),
                *(found["is_bad"].alias(f"{name} is bad") for name, found in parsed.items()),
                batch.places["source_line"].alias("_line"),
            ]
        ).with_columns(_sheet=job[0], _problem=pl.lit(batch.problems(), pl.String))
        if not sheet.fixes:
            return figures
        # Nothing can tell what a file would have written for a value that SQL converts.
        columns = [_as_written(column) for column in map(feed.column, names) if not column.convert]
        return as_fixed(figures, sheet.fixes, self.context, columns, sheet.source_format.sources)

    def _with_figures(self, parsed: pl.DataFrame) -> pl.DataFrame:
        problem, is_kept = pl.col("_problem"), ~pl.col("_problem").str.starts_with(NOT_KEPT).fill_null(False)
        is_broken = ~problem.str.starts_with(SET_ASIDE).fill_null(True)
        is_line = problem.is_null() | is_broken | ~is_kept

        def figure(values: pl.Series, read_from: Sequence[str]) -> pl.Expr:
            is_unread = is_broken | pl.any_horizontal(False, *(f"{name} is bad" for name in read_from))
            return pl.when(~is_line).then(0).when(~is_unread).then(as_units(values).fill_null(0))

        columns = {f"value {name}": figure(parsed[name], [name]) for name in self.columns}
        if balance := self.feed.balance:
            worked_out = self._worked_out(parsed)
            columns |= {
                "day": pl.col(self._dated[0].name).cast(pl.Date) if self._dated else pl.lit(None, pl.Date),
                "account": pl.when(~is_broken).then(worked_out["account"]),
                "move": figure(worked_out["move"], self._moving),
                "balance": pl.when(~is_broken).then(as_units(parsed[balance.column])),
            }
        return parsed.select(sheet="_sheet", line="_line", problem=problem, is_line=is_line, is_kept=is_kept, **columns)

    def _worked_out(self, parsed: pl.DataFrame) -> pl.DataFrame:
        move = f"({self.context.sql(self.feed.movement_sql)})::decimal(38, {PLACES})"
        needed = parsed.select(*dict.fromkeys([*self._moving, *self.feed.within])).with_row_index("_row")
        with self.warehouse.viewing("lines_as_written", needed):
            query = f"select _row, {move} as move, {account_sql(self.feed)} as account from lines_as_written"
            return pl.DataFrame(self.warehouse.connection.sql(query).to_arrow_table()).sort("_row")

    def _claims(self, number: int, rows: pl.DataFrame) -> Iterator[Claim]:
        sheet = self.sheets[number]
        # A column that is read from kilograms here and from pounds there has no sum as it is written.
        units = Counter(column for column, _ in {(s.column, s.factor) for s in sheet.source_format.sources})
        numbers = [column for column in self.feed.read if isinstance(column, Number) and units[column.name] == 1]
        readings = [replace(sheet, source_format=sheet.source_format._replace(decimal=m)) for m in sheet.marks()]
        first = 0
        for part in sheet.stored.parts if numbers else ():
            own, first = rows.filter(pl.col("line").is_between(first, part.last_line)), part.last_line + 1
            if own.is_empty():
                continue
            batch = self._batch(sheet, part, own["line"])
            parsed = [self._cast(reading, batch, numbers) for reading in readings]
            figures = {c.name: [as_units(one[c.name]["value"]).to_list() for one in parsed] for c in numbers}
            texts = batch.rows(pl.int_range(own.height, eager=True))
            texts = texts.with_columns(cell_text(c, sheet.source_format).alias(f"_{c.name}") for c in numbers)
            written = texts.select(f"_{column.name}" for column in numbers).rows()
            for row, (at, line, problem) in enumerate(own.select("at", "line", "problem").rows()):
                if problem == ClaimKind.SUMMARY:
                    yield from self._summary(sheet, at, line)
                    continue
                given = {name: [one[row] for one in of if one[row] is not None] for name, of in figures.items()}
                if not any(given.values()) and problem in (ClaimKind.OPENING, ClaimKind.CLOSING):
                    # Below the table, a balance may stand right beside its label.
                    cells = texts[row].select(pl.col(cell_names(len(sheet.stored.header))).cast(str).fill_null(""))
                    beside = labelled_figures([(line, cells.row(0))])
                    given = {"": [figure for one in beside for figure in sheet.figures_of(one.text)]}
                places = _places(sheet, written[row])
                yield Claim(at, ClaimKind(problem), {name: found for name, found in given.items() if found}, places)

    def _summary(self, sheet: SheetAsRead, at: int, line: int) -> Iterator[Claim]:
        """Each of its figures is named by the cell above it, and not by the table's header."""
        both = scan_sheet(self.context, self.feed, sheet.stored, [self.rows["line"][at - 1], line]).collect()
        headers = {header_key(h).rstrip("s"): c.name for c in self.feed.summed for h in c.file_headers}
        for cell in cell_names(len(sheet.stored.header)):
            label, text = both[cell].fill_null("")
            is_native = both.get_column(f"n{cell[1:]}", default=pl.Series([False] * 2))[1:]
            mark, negative = sheet.source_format.decimal, sheet.source_format.negative
            [figure] = as_units(
                parse_numbers(both[cell][1:], mark, is_native, is_exact=True, negative=negative)["value"]
            )
            kind, column = claim_kind([label]), headers.get(header_key(AROUND_A_NAME.sub("", label)).rstrip("s"))
            if figure is not None and kind in (ClaimKind.OPENING, ClaimKind.CLOSING):
                yield Claim(at, kind, {"": [figure]}, _places(sheet, [text]))
            elif figure is not None and column:
                yield Claim(at, ClaimKind.NAMED, {column: [figure]}, _places(sheet, [text]))


def _dates_of(feed: Feed) -> list[Column]:
    """The one that gives the feed's day comes first."""
    sources = {feed.day, *words_in(feed.column(feed.day).derive)} if feed.day else set()
    return sorted((column for column in feed.read if isinstance(column, Day)), key=lambda c: c.name not in sources)


def _as_written(column: Column) -> Column:
    if isinstance(column, Number):
        return Exact(column.name, places=PLACES)
    return Text(column.name) if isinstance(column, Reference) else replace(column, convert="")


def _places(sheet: SheetAsRead, texts: Sequence[str]) -> int:
    """A workbook keeps the decimals that it doesn't show, so its whole numbers are not rounded ones."""
    written = (len(found[1]) for text in texts if (found := _WRITTEN_PLACES.search(text or "")))
    return max(written, default=0) if sheet.stored.is_delimited else 2
