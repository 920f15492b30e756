"""Fitting records into a page, column by column, for its script to unpack.

Each distinct text is listed once, uncompressed, so that a search of the file finds any name that it holds.
Numbers, and each record's places in those lists, are compressed.
"""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from pipeline_assets.formatting import as_text
from pipeline_assets.report.numbers import is_number, places_for, short_name, shown
from pipeline_assets.report.periods import Period
from pipeline_assets.report.records import Records, Selection
from pipeline_assets.storage.connection import Warehouse

Packed = dict[str, Any]
Rows = list[tuple[Any, ...]]
_PLACE = ["source_file", "source_line"]
_MOST_RECORDS = 250_000


def pack(warehouse: Warehouse, selections: Sequence[Selection], most_bytes: int) -> Packed:
    """The selections, with the sets of records that they are taken from. Small sets leave their room to large ones."""
    sets = list(dict.fromkeys(selection.records for selection in selections))
    keys = {r: list(dict.fromkeys(key for s in selections if s.records is r for key in s.equal)) for r in sets}
    rows = {records: _newest_first(warehouse, records, keys[records]) for records in sets}
    described = [_selection(selection, sets.index(selection.records)) for selection in selections]
    most_bytes -= len(as_json(described).encode())
    packed: dict[Records, Packed] = {}
    for records in sorted(sets, key=lambda records: len(rows[records])):
        share = most_bytes // (len(sets) - len(packed))
        packed[records] = _fitted(warehouse, records, keys[records], rows[records], share)
        most_bytes -= len(as_json(packed[records]).encode())
    return {"sets": [packed[records] for records in sets], "selections": described}


def as_json(value: Any) -> str:
    """Safe inside a script element, which only a `<` could end."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _selection(selection: Selection, position: int) -> Packed:
    period = selection.period
    return {
        "set": position,
        "title": shown(selection.title),
        "period": period and [str(period.first), str(period.last), str(period)],
        "equal": {key: _key(value) for key, value in selection.equal.items()},
        "without": list(selection.without),
    }


def _newest_first(warehouse: Warehouse, records: Records, keys: list[str]) -> Rows:
    """Each row has its day, its keys, its columns, and its file and line if the source has them."""
    has_lines = set(_PLACE) <= warehouse.schema(f"from {records.source}").keys()
    place = _PLACE if has_lines else []
    selected = [f"({records.day or 'null'})::date", *keys, *records.columns.values(), *place]
    order = ", ".join(["1 desc nulls first", *(f"{name} desc" for name in place)])
    query = f"select {', '.join(selected)} from {records.source} order by {order} limit {_MOST_RECORDS + 1}"
    return warehouse.tuples(query)


def _fitted(warehouse: Warehouse, records: Records, keys: list[str], rows: Rows, most_bytes: int) -> Packed:
    count = warehouse.value(f"select count(*) from {records.source}") if len(rows) > _MOST_RECORDS else len(rows)
    kept = _whole_days(rows, _MOST_RECORDS)
    while True:
        packed = _packed(records, keys, kept[::-1])
        if (size := len(as_json(packed).encode())) <= most_bytes or not kept:
            break
        kept = _whole_days(rows, int(0.95 * len(kept) * max(most_bytes, 0) / size))
    # The newest day that lacks a record. A selection that starts after it is whole.
    cut: date | None = rows[len(kept)][0] if len(kept) < count else None
    left_out = f"{count - len(kept):,} of {count:,} records" + (f", up to {Period(cut, cut)}," if cut else "")
    return packed | {"cut": {"day": cut and str(cut), "text": left_out} if len(kept) < count else None}


def _whole_days(rows: Rows, most: int) -> Rows:
    """The first rows, ending with a whole day unless not even one fits."""
    if len(rows) <= most:
        return rows
    return [row for row in rows[:most] if row[0] != rows[most][0]] or rows[:most]


def _packed(records: Records, keys: list[str], rows: Rows) -> Packed:
    width = 1 + len(keys) + len(records.columns)
    has_lines = not rows or len(rows[0]) > width
    values = iter(list(zip(*rows, strict=True)) or [()] * (width + len(_PLACE)))
    streams: list[str] = []

    def listed(column: Sequence[Any]) -> list[Any]:
        column = [as_text(value) if isinstance(value, list | dict) else value for value in column]
        places = {value: str(place) for place, value in enumerate(dict.fromkeys(column))}
        streams.append(",".join(map(places.__getitem__, column)))
        return list(places)

    def described(heading: str, column: Sequence[Any]) -> Packed:
        sample = next((value for value in column if value is not None), None)
        # Whole numbers that are not added up are mostly ids, which take no commas.
        if heading not in records.totals and (not is_number(sample) or isinstance(sample, int)):
            return {"texts": [str(value) if is_number(value) else shown(value) for value in listed(column)]}
        known = {value for value in column if value is not None and math.isfinite(value)}
        places = places_for(known, heading)
        units = {value: str(round(Decimal(str(value)).scaleb(places))) for value in known}
        streams.append(",".join(units.get(value, "") for value in column))
        return {"places": places, "optional": heading in records.optional}

    packed: Packed = {
        "source": " ".join(records.source.split()),
        "day": records.day,
        "note": records.note,
        "totals": list(records.totals),
        "count": len(rows),
        "days": [_key(day) for day in listed(next(values))],
        "keys": [{"sql": key, "values": [_key(value) for value in listed(next(values))]} for key in keys],
        "columns": [{"heading": h, "sql": sql} | described(h, next(values)) for h, sql in records.columns.items()],
        "files": [shown(short_name(file or "")) for file in listed(next(values))] if has_lines else None,
    }
    if has_lines:
        streams.append(",".join(str(line) for line in next(values)))
    return packed | {"streams": base64.b64encode(zlib.compress("\n".join(streams).encode())).decode()}


def _key(value: Any) -> str | None:
    return None if value is None else as_text(value)
