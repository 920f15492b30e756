"""JSON and JSON Lines. Numbers keep the digits that the file gave them, and nested objects become columns."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pipeline_assets.readers.encoding import read_blocks
from pipeline_assets.readers.json_arrays import like_arrays_unread, records_among
from pipeline_assets.readers.json_shapes import FLAT_OBJECT, LIST_OF_FLAT_OBJECTS, Shape, shape_of
from pipeline_assets.readers.limits import MAX_JSON_BYTES, MAX_JSON_DEPTH, RefusedFile, check_size, check_width
from pipeline_assets.readers.sheets import ReadOptions, Sheet
from pipeline_assets.threads import map_ahead

_BATCH_RECORDS = 100_000
# A pattern takes as long to make as some hundred records take to parse, and grows with the record.
_FEWEST_FOR_A_SHAPE, _MOST_SHAPES, _MOST_KEYS_IN_A_SHAPE = 300, 12, 200
_TOO_DEEP = f"Its JSON is nested more than {MAX_JSON_DEPTH} deep, which is the limit. Export flat records."


class _Number(str):
    __slots__ = ()


@dataclass(frozen=True)
class _Broken:
    text: str
    problem: str


@dataclass(frozen=True)
class _Batch:
    size: int
    parsed: dict[int, Any]
    """Flat records by position. The first of each shape is among them, so they show every key."""
    shaped: list[tuple[Shape, pl.DataFrame]] = field(default_factory=list)
    """The rest, as `position` and `text`."""


def read_json(path: Path, options: ReadOptions) -> Sheet:
    check_size(path.stat().st_size, MAX_JSON_BYTES, "This JSON file", "Export JSON Lines or CSV instead.")
    text = b"".join(read_blocks(path, options.encoding, longest_line=4 * MAX_JSON_BYTES)).decode()
    try:
        document = _decode(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text.lstrip().startswith("{") and "\n" not in text[: error.pos].strip():
            return read_json_lines(path, options)
        raise RefusedFile(
            f"Its JSON is cut off or malformed at line {error.lineno}, column {error.colno}. Export it again."
        ) from None
    arrays = _arrays_in(document)
    name, items = records_among(arrays, options)
    records = list(map(_flat, items))
    pieces = [records[at : at + _BATCH_RECORDS] for at in range(0, len(records), _BATCH_RECORDS)]
    sheet = _sheet(lambda by_shape: (_Batch(len(piece), dict(enumerate(piece))) for piece in pieces))
    return replace(sheet, array=name, warnings=list(like_arrays_unread(arrays, items, options)))


def read_json_lines(path: Path, options: ReadOptions) -> Sheet:
    def batch(block: bytes, by_shape: bool) -> _Batch:
        lines = pl.Series([block.decode()]).str.split("\n").explode()
        return _batch_of(lines.filter(lines.str.contains(r"[^\s\x1c-\x1f]")), by_shape)

    return _sheet(lambda by_shape: map_ahead(lambda b: batch(b, by_shape), read_blocks(path, options.encoding), 2))


def read_lists(cells: pl.Series) -> tuple[Sheet, pl.Series]:
    """The objects in a column of JSON lists as one sheet, and how many of its records each cell gave."""
    pieces = (cells.slice(at, _BATCH_RECORDS) for at in range(0, len(cells) or 1, _BATCH_RECORDS))
    lists = list(map_ahead(_items, pieces, ahead=2))
    items = [piece.filter(piece.list.len() > 0).explode().drop_nulls() for piece in lists]
    sheet = _sheet(lambda by_shape: map_ahead(lambda lines: _batch_of(lines, by_shape), items, 2), may_lack_keys=True)
    return sheet, pl.concat(lists).list.len()


def _items(cells: pl.Series) -> pl.Series:
    """Each list's items, as JSON."""

    def parsed(cell: str) -> list[str]:
        return [*map(_as_json, value if isinstance(value := _line(cell), list) else [value])]

    rows = cells.cast(pl.String).fill_null("[]").to_frame("cell").with_row_index()
    is_plain = rows["cell"].str.contains(f"^{LIST_OF_FLAT_OBJECTS}$")
    plain, others = rows.filter(is_plain), rows.filter(~is_plain)
    items = [_strings("", parsed(cell)) for cell in others["cell"]]
    pieces = [
        plain.with_columns(pl.col("cell").str.extract_all(FLAT_OBJECT)),
        others.with_columns(pl.Series("cell", items, pl.List(pl.String))),
    ]
    return (pl.concat(pieces).sort("index") if items else pieces[0])["cell"]


def _batch_of(lines: pl.Series, by_shape: bool) -> _Batch:
    batch, rest = _Batch(len(lines), {}), lines.to_frame("text").with_row_index("position")
    for _ in range(_MOST_SHAPES * by_shape):
        if rest.height < _FEWEST_FOR_A_SHAPE:
            break
        (position, text), rest = rest.row(0), rest.slice(1)
        flat = batch.parsed[position] = _flat(record := _line(text))
        if isinstance(flat, dict) and 0 < len(flat) == len([*_pairs(record)]) <= _MOST_KEYS_IN_A_SHAPE:
            fits = rest["text"].str.contains((shape := shape_of(record, flat)).pattern)
            batch.shaped.append((shape, rest.filter(fits)))
            rest = rest.filter(~fits)
    batch.parsed.update((position, _flat(_line(text))) for position, text in rest.iter_rows())
    return batch


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | _Broken:
    record = dict(pairs)
    if len(record) == len(pairs) or all(record[key] == value for key, value in pairs):
        return record
    text = ", ".join(f'"{key}": {_as_json(value)}' for key, value in pairs)
    return _Broken(f"{{{text}}}", "the record gives one key two values: expected each key once")


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=_object)


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise RefusedFile(_TOO_DEEP) from None


def _line(line: str) -> Any:
    try:
        return _decode(line)
    except json.JSONDecodeError:
        return _Broken(line, "the line is cut off or malformed: expected one JSON object")


def _arrays_in(document: Any) -> dict[str, list[Any]]:
    """By their paths. Some services answer `{}` for no records."""
    if isinstance(document, list) or document == {}:
        return {"": document or []}
    pairs = _pairs(document) if isinstance(document, dict) else ()
    return {path: value for path, value in pairs if isinstance(value, list)}


def _flat(record: Any) -> Any:
    """`{"total": {"amount": 5}}` is `{"total.amount": 5}`."""
    if not isinstance(record, dict) or dict not in map(type, record.values()):
        return record
    return _object(list(_pairs(record)))


def _pairs(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_JSON_DEPTH:
        raise RefusedFile(_TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _pairs(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _sheet(batches: Callable[[bool], Iterable[_Batch]], may_lack_keys: bool = False) -> Sheet:
    """Reads the records twice, since the last may bring a new key. `batches` is told whether it may use shapes."""
    keys: dict[str, Any] = {}
    count = 0
    for batch in batches(True):
        count += batch.size
        for record in batch.parsed.values():
            if isinstance(record, dict):
                keys |= record
        check_width(len(keys))
    if count and not keys and not may_lack_keys:
        raise RefusedFile("Its JSON has no records. Export each one as an object with the columns as keys.")
    of_two_shapes = _of_two_shapes(keys, batches)
    frames = _frames(batches(not of_two_shapes), list(keys), of_two_shapes)
    return Sheet(tuple(map(_encodable, keys)), frames, "json")


def _of_two_shapes(keys: Collection[str], batches: Callable[[bool], Iterable[_Batch]]) -> dict[str, bool]:
    """The keys that hold an object in one record and something else in another, and whether that is a list."""
    outer = {key[: dot.start()] for key in keys for dot in re.finditer(r"\.", key)}.intersection(keys)
    records = (r for batch in (batches(False) if outer else ()) for r in batch.parsed.values() if isinstance(r, dict))
    found: dict[str, bool] = {}
    for key, value in ((key, record.get(key)) for record in records for key in outer):
        if value not in (None, "", []):
            found[key] = found.get(key) or isinstance(value, list)
    return found


def _whole(record: dict[str, Any], key: str, is_list: bool) -> Any:
    """With an object put back together, so that it is a list of one or a bad value, and never an empty cell."""
    if key in record:
        return record[key]
    inside = {name[len(key) + 1 :]: value for name, value in record.items() if name.startswith(f"{key}.")}
    return [inside] if inside and is_list else inside or None


def _frames(batches: Iterable[_Batch], keys: list[str], of_two_shapes: dict[str, bool]) -> Iterator[pl.DataFrame]:
    def frame(batch: _Batch) -> pl.DataFrame:
        parsed = _parsed_frame(batch.parsed, keys, of_two_shapes)
        shaped = [_shaped_frame(shape, rows, keys) for shape, rows in batch.shaped if rows.height]
        return pl.concat([parsed, *shaped], how="diagonal").sort("line").rechunk() if shaped else parsed

    first_line = 1
    for records in map_ahead(frame, (batch for batch in batches if batch.size), ahead=2):
        yield records.replace_column(0, records["line"] + first_line)
        first_line += len(records)


def _shaped_frame(shape: Shape, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    split, columns = shape.split(rows["text"]), [rows["position"].cast(pl.Int32).alias("line")]
    for index, key in enumerate(keys):
        cells, is_native = split.get(key) or (None, pl.Series([True]).new_from_index(0, rows.height))
        columns += [is_native.alias(f"n{index}"), *([] if cells is None else [cells.alias(f"c{index}")])]
    return pl.DataFrame(columns)


def _parsed_frame(parsed: dict[int, Any], keys: list[str], of_two_shapes: dict[str, bool]) -> pl.DataFrame:
    records = [record if isinstance(record, dict) else {} for record in parsed.values()]
    broken = [None if isinstance(record, dict) else _as_broken(record) for record in parsed.values()]
    columns = [pl.Series("line", list(parsed), pl.Int32)]
    for index, key in enumerate(keys):
        if key in of_two_shapes:
            values = [_whole(record, key, is_list=of_two_shapes[key]) for record in records]
        else:
            values = [record.get(key) for record in records]
        columns += _cells(index, values)
    columns.append(_strings("text", [item.text if item else None for item in broken]))
    columns.append(_strings("problem", [item.problem if item else None for item in broken]))
    return pl.DataFrame(columns)


def _cells(index: int, values: list[Any]) -> list[pl.Series]:
    """The texts of one key, and whether each was other than a string. Most keys hold one kind of value throughout."""
    if (kinds := set(map(type, values))) in ({str}, {_Number}):
        return [_strings(f"c{index}", values), pl.Series(f"n{index}", np.full(len(values), kinds != {str}))]
    texts = [value if value is None or isinstance(value, str) else _as_json(value) for value in values]
    return [_strings(f"c{index}", texts), pl.Series(f"n{index}", [type(v) is not str for v in values], pl.Boolean)]


def _as_broken(item: Any) -> _Broken:
    return item if isinstance(item, _Broken) else _Broken(_as_json(item), "the record is not a JSON object")


def _as_json(value: Any, depth: int = 1) -> str:
    if depth > MAX_JSON_DEPTH:
        raise RefusedFile(_TOO_DEEP)
    match value:
        case _Number():
            return value
        case _Broken():
            return value.text
        case list():
            return f"[{', '.join(_as_json(item, depth + 1) for item in value)}]"
        case dict():
            return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v, depth + 1)}" for k, v in value.items()) + "}"
        case _:
            return json.dumps(value, ensure_ascii=False)


def _strings(name: str, values: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(name, values, pl.String)
    except UnicodeEncodeError:
        return pl.Series(name, [value and _encodable(value) for value in values], pl.String)


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no encoding can store."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)
