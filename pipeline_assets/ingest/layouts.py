"""What a layout's names and patterns mean for a feed. Quick to import."""

import re
from collections.abc import Mapping

from pipeline_assets import __version__
from pipeline_assets.declarations.columns import Column, Day, Number
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.months import month_start
from pipeline_assets.storage.ledger import Source

YEAR = "year"
"""A constant or a group of this name gives the year of a month that has none, and need be no column."""
ANSWERED_SETTINGS = ("encoding", "struck")
"""Those that act as a file is read, and that an answer to a question of the same name can give."""
_FOR_STAGING = ("feed", "files", "date_format", "date_order", "decimal", "negative", "timezone", "stamps")


def aliases_of(column: Column) -> dict[str, float]:
    """The headers that stand for a column, each with its factor to the column's unit."""
    other_units = column.other_units if isinstance(column, Number) else {}
    return dict.fromkeys(column.file_headers, 1.0) | dict(other_units)


def layout_target(feed: Feed, name: str) -> tuple[Column, float] | None:
    """The column that a name in a layout means."""
    for column in feed.columns:
        known = {column.name: 1.0} | aliases_of(column)
        if name in known and not column.derive:
            return column, known[name]
    return None


def columns_named_by(layout: Layout) -> list[str]:
    patterns = filter(None, [layout.from_name, layout.from_sheet, *layout.unpivot.values()])
    constants = [*layout.constants, *(name for pattern in patterns for name in re.compile(pattern).groupindex)]
    return [*layout.columns, *layout.values, *layout.units, *layout.unpivot, *(n for n in constants if n != YEAR)]


def reading_settings(feed: Feed, layout: Layout) -> dict[str, object]:
    """Those that act as a file is read. A private feed's cells are translated then too, before they are masked."""
    later = _FOR_STAGING if feed.is_private else (*_FOR_STAGING, "nulls", "values")
    return {name: getattr(layout, name) for name in sorted(layout.model_fields_set) if name not in later}


def header_fingerprint(feed: Feed, settings: object, mask_check: str) -> str:
    """Covers all that decides which cells of a file are taken for which column."""
    columns = [(type(c).__name__, c.name, c.unit, c.required, c.may_be_absent, aliases_of(c)) for c in feed.columns]
    worked_out = [(bool(c.derive), bool(c.convert), c.may_be_empty_with) for c in feed.columns]
    masking = (mask_check, [column.expected for column in feed.columns]) if feed.is_private else ()
    return fingerprint(__version__, columns, worked_out, settings, masking)


def constant_sources(feed: Feed, constants: Mapping[str, str]) -> list[Source]:
    """In a column of dates, a month stands for its first day."""
    sources = []
    for name, text in constants.items():
        if target := layout_target(feed, name):
            if isinstance(target[0], Day):
                text = str(month_start(text) or month_start(f"{text} {constants.get(YEAR, '?')}") or text)
            sources.append(Source(target[0].name, None, target[1], text))
    return sources
