"""A unit in a header converts to its column's unit where it can, and refuses the file where it can't."""

import re
from collections.abc import Container

from pipeline_assets.declarations.columns import Column, Number
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.names import header_key
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.units import (
    Conversion,
    are_comparable,
    conversion,
    is_ambiguous,
    is_unit,
    split_unit,
    units_among,
)
from pipeline_assets.storage.ledger import Source

_SCALE = re.compile(
    r"(?i)(?<![\d.,/])(?:1[,. ]?)?000s?\b|\b(?:thousands?|millions?|tsd|mio)\b|^[kmt][$€£]$|^[$€£][km]$"
)


def without_unit(header: str, column: Column) -> str:
    """The key of a declared header, less the unit at its end: `power_output_kw` is `poweroutput`."""
    key, unit = header_key(header), header_key(column.unit)
    return (key.removesuffix(unit) or key) if header_key(header.rpartition("_")[2]) == unit else key


def unit_in(header: str, among: Container[str]) -> tuple[str, str]:
    """The key of a header without its unit, and the unit, if that key is among those given."""
    name, unit = split_unit(header)
    key = header_key(name)
    return (key, unit) if key and unit and key in among and is_unit(unit) else ("", "")


def overrules(header: str, column: Column) -> bool:
    """Whether it gives a unit in brackets, which says what the column's `convert` would have to guess."""
    return bool(column.convert and column.unit and header.rstrip().endswith((")", "]")))


def with_unit_conversion(source: Source, column: Column, header: str, layout: Layout) -> Source:
    """The source with the factor and offset from the unit in its layout or header to that of its column."""
    written = layout.units.get(column.name) or split_unit(header)[1]
    if not (isinstance(column, Number) and column.unit and written) or source.factor != 1:
        return source
    if (change := conversion(written, column.unit)) is not None:
        if change.factor == 1 and not change.offset and not overrules(header, column):
            return source
        return source._replace(factor=change.factor, offset=change.offset, unit=written)
    if _SCALE.search(written) and not column.convert:
        raise RefusedFile(
            f"Its {column.name} is in {written}, and the feed's is in {column.unit}. "
            "Give the header's factor with other_units in business.py."
        )
    if are_comparable(written, column.unit) and (vague := next(filter(is_ambiguous, (written, column.unit)), None)):
        raise RefusedFile(
            f"Its {column.name} is in {written}, and {vague} has more than one size. Name a plainer unit with units "
            "under [[layouts]] in pipeline.toml, or give the header's factor with other_units in business.py."
        )
    # In a header, (min) is far more often a minimum than minutes.
    named = [] if column.convert else [unit for unit in units_among(written) if are_comparable(unit, column.unit)]
    is_another = any(conversion(unit, column.unit) != Conversion() for unit in named)
    if is_another or column.name in layout.units or (written.lower() != "min" and are_comparable(written, column.unit)):
        raise RefusedFile(
            f"Its {column.name} is in {written}, which doesn't convert to {column.unit}. Map another column under "
            f"[[layouts]] in pipeline.toml, or if it is in {column.unit} after all, set units = {{ {column.name} = "
            f'"{column.unit}" }}.'
        )
    return source
