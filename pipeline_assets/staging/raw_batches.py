"""Raw records, read back for staging. Parquet stores each of a part's distinct texts once, so it is parsed once too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate

import polars as pl
import pyarrow as pa
from pyarrow import compute

from pipeline_assets.ingest.raw_store import read_part
from pipeline_assets.ingest.reshaping import NOT_KEPT
from pipeline_assets.readers.sheets import SET_ASIDE, cell_names
from pipeline_assets.staging.typed_store import FULL_FILE, ROW_GROUP
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.storage.parquet_files import ParquetFolder, as_arrow

_USUAL_WIDTH = 10
_PLACE = ["sheet_id", "line"]

_FEW_CELLS = 5_000
Parse = Callable[[pl.Series, pl.Series | None], pl.DataFrame]
"""Takes texts, and whether each was a native value in its file. Gives a row for each."""


def raw_batches(folder: ParquetFolder, sheets: Sequence[StoredSheet]) -> Iterator["RawBatch"]:
    """The records of some sheets that have one header, in order."""
    width = len(sheets[0].header)
    size = FULL_FILE * _USUAL_WIDTH // max(width, _USUAL_WIDTH)
    size = size - size % ROW_GROUP or size
    coded = [*cell_names(width), "text", "problem"]
    parts: list[pa.Table] = []
    rows = 0
    for part, set_aside in ((part, sheet.set_aside) for sheet in sheets for part in sheet.parts):
        parts.append(read_part(folder, part, as_dictionaries=coded))
        parts[-1] = _records_alone(parts[-1]) if set_aside else parts[-1]
        rows += len(parts[-1])
        while rows >= size:
            *whole, last = parts
            rows -= size
            yield RawBatch([*whole, last[: len(last) - rows]])
            parts = [last[len(last) - rows :]]
    if rows:
        yield RawBatch(parts)


def left_out_batches(folder: ParquetFolder, sheet: StoredSheet) -> Iterator["RawBatch"]:
    """The rows that a layout's `keep` leaves out."""
    for part in sheet.parts if sheet.set_aside else ():
        rows = read_part(folder, part, as_dictionaries=cell_names(len(sheet.header)))
        if len(left_out := rows.filter(compute.starts_with(rows["problem"].cast(pa.string()), NOT_KEPT))):
            yield RawBatch([left_out])


def _records_alone(part: pa.Table) -> pa.Table:
    is_aside = _series(part["problem"].cast(pa.string())).str.starts_with(SET_ASIDE).fill_null(False)
    return _rows_alone(part, (~is_aside).to_arrow())


def _rows_alone(part: pa.Table, are_wanted: pa.Array) -> pa.Table:
    """The texts of the others leave the dictionaries too."""
    rows = part.filter(are_wanted)
    coded = (field.name for field in rows.schema if pa.types.is_dictionary(field.type))
    columns = {name: rows[name] for name in rows.column_names}
    return pa.table(columns | {name: columns[name].cast(pa.string()).dictionary_encode() for name in coded})


class RawBatch:
    def __init__(self, parts: Iterable[pa.Table], only_lines: pl.Series | None = None) -> None:
        table = pa.concat_tables(filter(len, parts), promote_options="default")
        if only_lines is not None:
            table = _rows_alone(table, compute.is_in(table["line"], only_lines.to_arrow()))
        self.places = pl.DataFrame(table.select(_PLACE)).rename({"line": "source_line"}).rechunk()
        self._table = table.drop_columns(_PLACE)
        self._names = set(table.column_names)

    def __len__(self) -> int:
        return self.places.height

    def parsed(self, positions: Sequence[int], parse: Parse) -> list[pl.DataFrame]:
        """The cells at these positions, which are stacked and parsed in one call."""
        chunks = [chunk for position in positions for chunk in self._table[f"c{position}"].chunks]
        distinct = _series(pa.concat_arrays([chunk.dictionary for chunk in chunks]))
        firsts = as_arrow(accumulate((len(chunk.dictionary) for chunk in chunks), initial=0)).cast(pa.int32())
        shifted = [compute.add(chunk.indices, first) for chunk, first in zip(chunks, firsts, strict=False)]
        codes = _series(pa.concat_arrays(shifted).view(pa.uint32()))
        if codes.has_nulls():  # One more value, an empty one, stands for a cell that a short line lacks.
            distinct, codes = pl.concat([distinct, pl.Series([""])]), codes.fill_null(len(distinct))
        if any(f"n{position}" in self._names for position in positions):
            parsed = parse(distinct.gather(codes), pl.concat([self._is_native(position) for position in positions]))
        else:
            parsed = _spread(parse(distinct, None), codes)
        return [parsed.slice(at * len(self), len(self)) for at in range(len(positions))]

    def _is_native(self, position: int) -> pl.Series:
        """Earlier releases stored none for a cell that a layout had joined."""
        name = f"n{position}"
        return _series(self._table[name]) if name in self._names else pl.repeat(False, len(self), eager=True)

    def problems(self) -> pl.Series | None:
        """None if no line is broken."""
        if self._table["problem"].null_count == len(self):
            return None
        return _series(self._table["problem"].cast(pa.string()))

    def rows(self, positions: pl.Series) -> pl.DataFrame:
        """The records at ascending positions, as plain text."""
        start, taken, wanted = 0, [], positions.to_numpy()
        for batch in self._table.to_batches():
            if len(inside := wanted[(wanted >= start) & (wanted < start + len(batch))]):
                taken.append(batch.take(pl.Series(inside - start).to_arrow()))
            start += len(batch)
        plain = ((f.name, pa.string() if pa.types.is_dictionary(f.type) else f.type) for f in self._table.schema)
        return pl.DataFrame(pa.Table.from_batches(taken).cast(pa.schema(plain)))


def _spread(results: pl.DataFrame, codes: pl.Series) -> pl.DataFrame:
    """Most of what parsing tells is the same for every spelling, and then needs no looking up."""
    if len(codes) < _FEW_CELLS:
        return results[codes]
    varying = [values for values in results if not values.eq_missing(values[:1]).all()]
    gathered = pl.DataFrame(varying)[codes] if varying else pl.DataFrame()
    return pl.DataFrame(
        [gathered[one.name] if one.name in gathered else one.new_from_index(0, len(codes)) for one in results]
    )


def _series(array: pa.Array) -> pl.Series:
    return pl.Series(array).alias("")
