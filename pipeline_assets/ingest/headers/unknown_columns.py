"""Columns that a feed doesn't know, and that may change what its amounts mean."""

from collections.abc import Collection, Iterator, Sequence

import polars as pl

from pipeline_assets.declarations.columns import Number
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.headers.matching import Match
from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.sheets import Sheet
from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.storage.ledger import Version
from pipeline_assets.wording import listed

_CELLS_LOOKED_AT = 1_000
_NEVER_PAID, _GOES_OUT = "^(?i:cancel+ed|void(?:ed)?|failed|declined)$", "^(?:(?i:refund(?:ed)?)|DR)$"
_BELOW_ZERO = r"^\s*\p{Sc}?[-−(]\p{Sc}?\d"
_OF_NUMBERS = "Its column {} is new, and its numbers are in no total. Declare it in business.py."


def new_columns(just_read: Sequence[Version], versions: Sequence[Version]) -> Iterator[str]:
    """A remark on each file that is the first to have one. Those of a feed's first files were left out on purpose."""
    read_now = {version.id for version in just_read if version.counted_in is None}
    earlier = [sheet for version in versions if version.id not in read_now for sheet in version.sheets]
    known = {name for sheet in earlier for name in sheet.unknown_columns}
    for version in (version for version in just_read if earlier):
        if new := {name: None for sheet in version.sheets for name in sheet.unknown_columns if name not in known}:
            known.update(new)
            advice = "Declare it in business.py if it should count."
            if untold := [name for name in new if _OF_NUMBERS.format(name) not in version.warnings]:
                yield f"{version.label} has a column that the feed doesn't know: {listed(untold)}. {advice}"


def left_out_at_first(versions: Sequence[Version]) -> set[str] | None:
    """The unknown columns of a feed's first files, or None if it has had no file."""
    stored = [version for version in versions if version.sheets]
    first = min((version.arrived_in for version in stored), default=None)
    columns = {name for v in stored if v.arrived_in == first for sheet in v.sheets for name in sheet.unknown_columns}
    return columns if stored else None


def noting_numbers(sheet: Sheet, new: Collection[str], version: Version) -> Iterator[pl.DataFrame]:
    """Its batches. A new column that starts with numbers may be money, so it is a warning until it is declared."""
    for number, batch in enumerate(sheet.batches):
        for at, name in enumerate(map(str.strip, sheet.header) if not number else ()):
            if name in new and _has_only_numbers(batch.filter(pl.col("problem").is_null())[f"c{at}"]):
                version.warnings += {_OF_NUMBERS.format(name)}.difference(version.warnings)
        yield batch


def without_new_marks(sheet: Sheet, new: Collection[str]) -> Iterator[pl.DataFrame]:
    """Its batches. Unless such a column is read, its rows count like all others."""
    columns = [(f"c{at}", name) for at, name in enumerate(map(str.strip, sheet.header)) if name in new]
    has_a_minus = pl.any_horizontal(pl.col(r"^c\d+$").cast(pl.String).str.contains(_BELOW_ZERO).fill_null(False))
    for batch in sheet.batches:
        for cell, name in columns if sheet.form != "json" else ():
            text = pl.col(cell).cast(pl.String).str.strip_chars()
            marked = batch.filter(pl.col("problem").is_null(), text.str.contains(f"{_NEVER_PAID}|{_GOES_OUT}"))
            if marks := sorted(set(marked.filter(text.str.contains(_NEVER_PAID) | ~has_a_minus)[cell])):
                raise RefusedFile(
                    f"Its column {name} is new, and marks rows as {listed(marks)}, which would count like the others. "
                    "Declare it in business.py, with may_be_absent=True, and leave such rows out with drop in the "
                    "layout unless they count."
                )
        yield batch


def still_to_declare(version: Version, warnings: Collection[str]) -> list[str]:
    """Of the warnings that it had before it was read again, those about such columns that are still unknown."""
    unknown = {_OF_NUMBERS.format(name) for sheet in version.sheets for name in sheet.unknown_columns}
    return [warning for warning in warnings if warning in unknown and warning not in version.warnings]


def _has_only_numbers(cells: pl.Series) -> bool:
    """Long whole numbers are ids or postcodes, unless they are round."""
    texts = cells.head(_CELLS_LOOKED_AT).drop_nulls().cast(pl.String).str.strip_chars().unique()
    are_codes = texts.str.contains(r"^(?:\d{5,}|)$").all() and not texts.str.contains(r"^$|0$").all()
    return not are_codes and {kind_of(text) for text in texts if text.strip("0.,-")} == {"number"}


def in_one_currency(sheet: Sheet, feed: Feed, match: Match) -> Iterator[pl.DataFrame]:
    """Its batches. If a known column gives the currency, another may be that of a conversion."""
    unknown = {at: set[str]() for at, name in enumerate(sheet.header) if name.strip() in match.unknown}
    known = [f"c{source.position}" for source in match.sources if source.position is not None]
    for batch in sheet.batches:
        for at, found in unknown.items() if feed.summed and len(batch) else ():
            found |= _currencies(batch[f"c{at}"])
            if len(found) > 1 and not any(_currencies(batch[cell]) for cell in known if cell in batch):
                raise RefusedFile(
                    f"Its column {at + 1} has the currencies {listed(sorted(found))}, which can't be added together. "
                    "Declare it in business.py and give each currency its own metrics, or keep one in the layout."
                )
        yield batch


def _currencies(cells: pl.Series) -> set[str]:
    """Those of a column that has nothing else."""
    if not all(len(end) == 3 for end in map(str, filter(None, (cells[0], cells.max())))):
        return set()
    codes = set(filter(None, cells.unique()))
    return codes if all(code.isalpha() and is_currency(code) for code in codes) else set()


def with_objects_as_bad_values(sheet: Sheet, feed: Feed, match: Match) -> Iterator[pl.DataFrame]:
    """An object in place of a number was read as columns, such as `amount.value`, and leaves the number empty."""
    marked = []
    for source in match.sources if sheet.form == "json" else ():
        if (
            (at := source.position) is not None
            and at < len(sheet.header)
            and isinstance(feed.column(source.column), Number)
        ):
            inside = [
                n
                for n, key in enumerate(sheet.header)
                if key in match.unknown and key.startswith(f"{sheet.header[at]}.")
            ]
            is_object = pl.any_horizontal(False, *(pl.col(f"c{n}").is_not_null() for n in inside))
            marked += [pl.coalesce(f"c{at}", pl.when(is_object).then(pl.lit("{...}")))] * bool(inside)
    return (batch.with_columns(marked) for batch in sheet.batches) if marked else sheet.batches
