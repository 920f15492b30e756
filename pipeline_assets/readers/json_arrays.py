"""Which of a JSON document's arrays holds its records."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pipeline_assets.names import header_key
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.sheets import ReadOptions
from pipeline_assets.wording import counted, listed

Arrays = Mapping[str, list[Any]]
"""By their paths, such as `data.orders`."""

_DATE = re.compile(r"'\d{4}-\d\d-\d\d")


def records_among(arrays: Arrays, options: ReadOptions) -> tuple[str, list[Any]]:
    """The records, and their array's name if it has others beside it."""
    wanted = {path: items for path, items in arrays.items() if options.wants(path)} or arrays
    tables = {path: items for path, items in wanted.items() if _first_record(items) is not None} or wanted
    if len(tables) > 1 and not options.sheets:
        tables = _without_remarks(tables)
    if options.feed and not options.named_sheets:
        own = (path for path in wanted if header_key(path.rpartition(".")[2]) == header_key(options.feed))
        tables = {path: [] for path in own if not wanted[path]} | dict(tables)
    if len(tables) == 1 or (tables and not any(tables.values())):
        name, items = next(iter(tables.items()))
        return name * (len(arrays) > 1), items
    if tables:
        names = "" if options.is_private else f": {listed(tables)}"
        raise RefusedFile(
            f"Its JSON holds {len(tables)} arrays of records{names}. "
            "Name one with --sheets, or with sheets under [[layouts]] in pipeline.toml."
        )
    raise RefusedFile("Its JSON holds no arrays of records. Export an array, or an object that holds one array.")


def like_arrays_unread(arrays: Arrays, read: list[Any], options: ReadOptions) -> Iterator[str]:
    """A warning for each that has mostly the keys of the records, as `modified` has beside `added`."""
    for path, items in arrays.items():
        if items is not read and 2 * len(_keys_of(items) & _keys_of(read)) > len(_keys_of(items)):
            yield f"{counted(len(items), 'record')} not read, in {'another array' if options.is_private else path}."


def _without_remarks(tables: Arrays) -> Arrays:
    """An array is about the export, as its links and errors are, if it is short and undated, or deeper and unlike."""
    dated = {path: items for path, items in tables.items() if _DATE.search(repr(_first_record(items)))}
    if len(dated) == 1 and all(len(*dated.values()) > len(tables[path]) for path in tables.keys() - dated.keys()):
        return dated
    outer = [_keys_of(items) for path, items in tables.items() if "." not in path]
    return {path: items for path, items in tables.items() if not outer or _keys_of(items) in outer}


def _first_record(items: list[Any]) -> Any:
    """One that is broken counts too."""
    return next((item for item in items if not isinstance(item, str | bool | list | None)), None)


def _keys_of(items: list[Any]) -> set[str]:
    return next((set(item) for item in items if isinstance(item, dict)), set())
