"""Fitting records into a page, column by column, for its script to unpack.

A column is its distinct values, and each record's place among them. Texts are listed uncompressed, so that a search
of the file finds any name that it holds. Numbers and places are compressed.
"""

import base64
import json
import math
import zlib
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from pipeline_assets.formatting import as_text
from pipeline_assets.report.numbers import FLOAT_PLACES, places_for, short_name, shown
from pipeline_assets.report.periods import Period, usual_periods
from pipeline_assets.report.records import Records, Selection
from pipeline_assets.report.totals import NUMERIC
from pipeline_assets.storage.connection import Warehouse

Packed = dict[str, Any]
_PLACE = ["source_file", "source_line"]
_PLAIN_TYPES = ("VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP")
_MOST_RECORDS, _TRIAL_RECORDS = 400_000, 20_000


class Packer:
    """Reads the sets of records that the selections are taken from."""

    def __init__(self, warehouse: Warehouse, selections: Mapping[str, Selection]) -> None:
        self.selections = selections
        keys: dict[str, dict[str, None]] = {}
        for selection in selections.values():
            keys.setdefault(selection.records.id, {}).update(dict.fromkeys(selection.equal))
        records = {selection.records.id: selection.records for selection in selections.values()}
        self.sets = {name: _Set(warehouse, records[name], list(keys[name])) for name in records}

    def packed(self, most_bytes: int) -> Packed:
        """Small sets leave their room to large ones."""
        sets, positions = self.sets, {name: position for position, name in enumerate(self.sets)}
        described = {link: _selection(one, positions[one.records.id]) for link, one in self.selections.items()}
        most_bytes -= len(as_json(described).encode())
        packed: dict[str, Packed] = {}
        for name in sorted(sets, key=lambda name: sets[name].count):
            packed[name], size = sets[name].fitted(max(most_bytes, 0) // (len(sets) - len(packed)))
            most_bytes -= size
        for selection in self.selections.values():
            if selection.span and "periods" not in (own := packed[selection.records.id]):
                own["periods"] = list(map(_period, usual_periods(selection.span)))
        return {"sets": [packed[name] for name in sets], "selections": described}


def as_json(value: Any) -> str:
    """Safe inside a script element, which only a `<` could end."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _selection(selection: Selection, position: int) -> Packed:
    headings = selection.headings
    return {
        "set": position,
        "title": shown(selection.title),
        "period": selection.period and _period(selection.period),
        "equal": {key: _key(value) for key, value in selection.equal.items()},
        "hidden": [at for at, heading in enumerate(selection.records.columns) if heading not in headings],
    } | ({"isStatement": True} if selection.span else {})


def _period(period: Period) -> list[str]:
    return [str(period.first), str(period.last), str(period)]


class _Set:
    def __init__(self, warehouse: Warehouse, records: Records, keys: list[str]) -> None:
        self.records, self.keys = records, keys
        self.has_lines = set(_PLACE) <= warehouse.schema(f"from {records.source}").keys()
        day = f"({records.day or 'null'})::date"
        selected = [day, *keys, *records.columns.values(), *(_PLACE if self.has_lines else ())]
        named = f"select {', '.join(f'({sql}) as c{at}' for at, sql in enumerate(selected))} from {records.source}"
        columns = [
            name if NUMERIC.match(kind) or kind in _PLAIN_TYPES else f"{name}::varchar as {name}"
            for name, kind in warehouse.schema(named).items()
        ]
        order = ["c0 desc nulls first", *(f"c{len(selected) - back} desc" for back in (2, 1) if self.has_lines)]
        self.count: int = warehouse.value(f"select count(*) from {records.source}")
        first = self._first_day(warehouse, day) if self.count > _MOST_RECORDS else None
        reached = f"c0 >= '{first}' or c0 is null" if first else "true"
        self.newest_first = warehouse.frame(f"""
            select {", ".join(columns)} from ({named}) where {reached}
            order by {", ".join(order)} limit {min(self.count, _MOST_RECORDS + 1)}""")

    def _first_day(self, warehouse: Warehouse, day: str) -> date | None:
        """The first that is worth reading, which spares sorting millions."""
        found: date | None = warehouse.value(f"""
            select {day} as _day from {self.records.source} group by 1
            qualify sum(count(*)) over (order by _day desc nulls first) > {_MOST_RECORDS}
            order by 1 desc nulls first limit 1""")
        return found

    def fitted(self, most_bytes: int) -> tuple[Packed, int]:
        """The newest records that fit, and their size. Where most can't, a trial with a few tells how many do."""
        is_trial = self.count > _MOST_RECORDS
        kept = self._whole_days(_TRIAL_RECORDS if is_trial else _MOST_RECORDS)
        while True:
            packed = self._packed(self.newest_first.head(kept).reverse())
            size = len(as_json(packed).encode())
            if not kept or (size <= most_bytes and not is_trial):
                break
            kept, is_trial = self._whole_days(min(int(0.95 * kept * most_bytes / size), _MOST_RECORDS)), False
        if kept < self.count:
            # The newest day that lacks a record. A period that starts after it is whole.
            cut: date | None = self.newest_first["c0"][kept]
            packed["cut"] = {"day": cut and str(cut), "count": self.count - kept}
        return packed, size

    def _whole_days(self, most: int) -> int:
        """How many of the first records to take, so as to end with a whole day unless not even one fits."""
        days = self.newest_first["c0"]
        if len(days) <= most:
            return len(days)
        return int(days.head(most).ne_missing(days.slice(most, 1)).sum()) or most

    def _packed(self, frame: pl.DataFrame) -> Packed:
        records, columns = self.records, iter(frame)
        streams: dict[str, int] = {}

        def stream(content: bytes) -> int:
            """Columns that go together, as a name and its id do, share one."""
            packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
            text = base64.b64encode(packer.compress(content) + packer.flush()).decode()
            return streams.setdefault(text, len(streams))

        def places(numbers: pl.Series) -> Packed:
            """Byte by byte, since the high ones hardly vary. Those that mostly count up are kept as steps."""
            codes = numbers.to_numpy().astype("<u4")
            steps = np.diff(codes, prepend=np.uint32(0))
            in_steps = bool(np.count_nonzero(steps <= 1) > 0.9 * len(steps))
            planes = (steps if in_steps else codes).astype("<u4").view(np.uint8).reshape(-1, 4).T
            return {"stream": stream(planes.tobytes()), "inSteps": in_steps}

        def texts(column: pl.Series, written: Any) -> Packed:
            firsts = column.to_frame("value").with_row_index().select(pl.col("index").min().over("value")).to_series()
            values = column.unique(maintain_order=True).to_list()
            return {"texts": list(map(written, values))} | places(firsts.rank("dense") - 1)

        def described(heading: str, column: pl.Series) -> Packed:
            # Whole numbers that are not added up are mostly ids, which take no commas.
            if not column.dtype.is_numeric() or (heading not in records.totals and column.dtype.is_integer()):
                return texts(column, as_text if column.dtype.is_integer() else shown)
            column = column.set(~column.is_finite().fill_null(True), None) if column.dtype.is_float() else column
            units, decimals, hidden = _in_smallest_units(column.drop_nulls().unique().sort(), heading)
            steps = ",".join(str(unit - before) for before, unit in pairwise([0, *units]))
            numbers = {"units": stream(steps.encode()), "places": decimals, "hidden": hidden}
            return numbers | {"optional": heading in records.optional} | places(column.rank("dense").fill_null(0))

        packed: Packed = {
            "source": " ".join(records.source.split()),
            "day": records.day,
            "note": records.note,
            "totals": list(records.totals),
            "count": len(frame),
            "days": texts(next(columns), _key),
            "keys": [{"sql": key} | texts(next(columns), _key) for key in self.keys],
            "columns": [{"heading": heading} | described(heading, next(columns)) for heading in records.columns],
        }
        if self.has_lines:
            packed["files"] = texts(next(columns), lambda file: shown(short_name(file or "")))
            packed["lines"] = places(next(columns).fill_null(0))
        return packed | {"streams": list(streams)}


def _in_smallest_units(values: pl.Series, heading: str) -> tuple[list[int], int, int]:
    """As whole numbers, so that the page's sums are exact; with their decimals to show, and those only to add up."""
    if values.dtype.is_float():
        places = places_for([*values.gather_every(len(values) // 500 + 1), *values.tail(1)], heading)
        digits, scale = [round(Decimal(str(value)).scaleb(FLOAT_PLACES)) for value in values], FLOAT_PLACES
    else:
        digits, scale = values.to_physical().to_list(), getattr(values.dtype, "scale", 0)
        places = places_for([Decimal(math.gcd(*digits)).scaleb(-scale)], heading)
    if places >= scale:
        return [number * 10 ** (places - scale) for number in digits], places, 0
    common = math.gcd(*digits)
    zeros = max(count for count in range(scale - places + 1) if common % 10**count == 0)
    return [number // 10**zeros for number in digits], places, scale - places - zeros


def _key(value: Any) -> str | None:
    return None if value is None else as_text(value)
