"""What a layout does to a sheet's rows before they are stored: filling down, joining, keeping and unpivoting."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from pipeline_assets.declarations.columns import Column, Day, Exact, Number
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.ingest.headers.matching import HeaderMatcher, Match
from pipeline_assets.names import header_key
from pipeline_assets.readers.sheets import SET_ASIDE, TOTALS_ROW, Sheet, source_text
from pipeline_assets.readers.values.cells import DITTO, tidy_text
from pipeline_assets.readers.values.choices import choice_of

NOT_KEPT = f"{SET_ASIDE}keep "
"""Starts the reason of a row that `keep` or `drop` leaves out."""
_NO_VALUE = f"{SET_ASIDE}it has no value in this column"


def reshaped(sheet: Sheet, matcher: HeaderMatcher, match: Match) -> Sheet:
    """A joined value is one more cell, at the end of the row."""
    layout, joins = matcher.layout, matcher.joins(sheet.header)
    if not (joins or layout.fill_down or layout.keep or layout.drop):
        return sheet
    filled = [matcher.position_of(name, sheet.header, match) for name in layout.fill_down]
    columns = {source.position: matcher.feed.column(source.column) for source in match.sources}

    def batches() -> Iterator[pl.DataFrame]:
        above: dict[int, pl.DataFrame] = {}
        for records in sheet.batches:
            if joins or filled:
                records = records.with_columns(text=source_text(sheet.header, sheet.form))
            for position in filled:
                is_day = isinstance(columns.get(position), Day)
                records, above[position] = _filled_down(records, position, above.get(position), is_day)
            for position, parts in enumerate(joins.values(), len(sheet.header)):
                records = records.with_columns(_joined(parts, columns.get(position)).alias(f"c{position}"))
                if "n0" in records:
                    records = records.with_columns(_is_native(parts, columns.get(position)).alias(f"n{position}"))
            yield with_rows_left_out(records, sheet.header, matcher, match)

    return replace(sheet, header=(*sheet.header, *joins), batches=batches())


def merged_amounts(sheet: Sheet, matcher: HeaderMatcher, match: Match) -> dict[int, str]:
    """The columns of exact numbers in which a merged cell spans records, by position, unless they are filled down."""
    filled = [matcher.position_of(name, sheet.header, match) for name in matcher.layout.fill_down]
    columns = {source.position: matcher.feed.column(source.column) for source in match.sources}
    merged = (at for at in sheet.merged_numbers if at not in filled and isinstance(columns.get(at), Exact))
    return {at: columns[at].name for at in merged}


def counted_once(sheet: Sheet, positions: Collection[int]) -> Sheet:
    """With each merged number in these columns only in its first row, which is how a spreadsheet adds it up."""
    blanked = [
        pl.when(pl.col("line").is_in(sheet.merged_numbers[at])).then(pl.lit("")).otherwise(f"c{at}").alias(f"c{at}")
        for at in positions
    ]
    batches = (batch.with_columns(blanked) for batch in sheet.batches)
    return replace(sheet, batches=batches) if positions else sheet


def with_rows_left_out(
    records: pl.DataFrame, header: Sequence[str], matcher: HeaderMatcher, match: Match
) -> pl.DataFrame:
    """By today's `keep` and `drop`, whatever earlier ones left out. A broken line stays an error."""

    def cell_of(name: str) -> pl.Expr | None:
        if matcher.is_rightly_absent(name, header, match) and not is_left_out(matcher.layout, [name], ""):
            return None
        return pl.col(f"c{matcher.position_of(name, header, match)}").fill_null("")

    problem, reasons = pl.col("problem"), _reasons(matcher.layout, cell_of)
    return records.with_columns(pl.coalesce(pl.when(~problem.str.starts_with(NOT_KEPT)).then(problem), *reasons))


def is_left_out(layout: Layout, names: Collection[str], text: str) -> bool:
    """Whether `keep` or `drop` would leave out a row with this text in the column that goes by these names."""
    keys = set(map(header_key, names))
    reasons = _reasons(layout, lambda name: pl.lit(text) if header_key(name) in keys else None)
    return any(pl.select(reason).item() for reason in reasons)


def _reasons(layout: Layout, cell_of: Callable[[str], pl.Expr | None]) -> Iterator[pl.Expr]:
    for is_kept, setting in ((True, layout.keep), (False, layout.drop)):
        for name, values in setting.items():
            if (cell := cell_of(name)) is not None:
                reason = f"{NOT_KEPT}{'leaves' if is_kept else 'and drop leave'} out its {name}"
                yield pl.when(choice_of(cell, dict.fromkeys(values, "")).is_null() == is_kept).then(pl.lit(reason))


class Slice:
    """The cells that one of a row's records is made of. Each is stored as a sheet of its own."""

    def __init__(self, header: Sequence[str], match: Match) -> None:
        self._own = match.unpivoted
        used = sorted({source.position for source in match.sources if source.position is not None})
        self._positions = used if self._own else list(range(len(header)))
        self.header = [header[position] for position in self._positions]
        self.sources = [
            source if source.position is None else source._replace(position=self._positions.index(source.position))
            for source in match.sources
        ]

    def of(self, batch: pl.DataFrame) -> pl.DataFrame:
        if not self._own:
            return batch
        names = {f"{kind}{old}": f"{kind}{new}" for new, old in enumerate(self._positions) for kind in "cn"}
        cells = [name for name in names if name in batch]
        is_empty = pl.all_horizontal(tidy_text(pl.col(f"c{position}")).is_null() for position in self._own)
        return (
            batch.select("line", *cells, "text", "problem")
            .with_columns(pl.coalesce("problem", pl.when(is_empty).then(pl.lit(_NO_VALUE))))
            .rename({name: names[name] for name in cells})
        )


def _filled_down(
    records: pl.DataFrame, position: int, above: pl.DataFrame | None, is_day: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The records, and the last value for the next batch to go on with. Totals and broken lines take no part.

    The last day ends with its total. What stands below that, such as a profit or a target, is of no day.
    """
    names = [name for name in (f"c{position}", f"n{position}") if name in records]
    is_record = pl.col("problem").is_null()
    is_given = is_record & ~pl.col(names[0]).str.contains(rf"^\s*$|{DITTO}")
    given = records.select(pl.when(is_given).then(pl.col(names)))
    if is_day:
        is_last_total = pl.col("problem").str.starts_with(TOTALS_ROW) & ~is_given.fill_null(False).cum_max(reverse=True)
        is_record &= ~is_last_total.fill_null(False).cum_max()
    before = given.clear(1) if above is None else above
    values = pl.concat([before, given]).fill_null(strategy="forward")
    changes = (
        pl.when(is_record).then(pl.coalesce(column[1:], column.name)).otherwise(column.name) for column in values
    )
    return records.with_columns(change.alias(name) for change, name in zip(changes, names, strict=True)), values[-1:]


def _joined(parts: Sequence[int], column: Column | None) -> pl.Expr:
    """A date whose time is missing is a bad value, not midnight. Beside a number, a dash is its sign."""
    is_dated, keeps = isinstance(column, Day), ["-"] * isinstance(column, Number)
    cells = [tidy_text(pl.col(f"c{position}"), keeps) for position in parts]
    whole = pl.concat_str(
        [cell.fill_null("?") if is_dated else cell for cell in cells], separator=" ", ignore_nulls=True
    )
    return pl.when(pl.any_horizontal(cell.is_not_null() for cell in cells)).then(whole)


def _is_native(parts: Sequence[int], column: Column | None) -> pl.Expr:
    """A workbook's number keeps its point beside its sign, whatever decimal mark the texts have."""
    if not isinstance(column, Number):
        return pl.lit(False)
    return pl.all_horizontal(pl.col(f"n{at}") | ~pl.col(f"c{at}").str.contains(r"\d") for at in parts).fill_null(True)
