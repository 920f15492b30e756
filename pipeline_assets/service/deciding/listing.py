"""Decisions as queries, so that they print and save like any other."""

import json
from collections.abc import Iterable, Mapping

from pipeline_assets.decisions.fixes import fixes_of
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.sql import literal, quoted
from pipeline_assets.staging.fixes.state import FixState, Standing, read_standings
from pipeline_assets.storage.connection import Warehouse

_FIX = {"source_file": "varchar", "source_line": "integer", "source_sheet": "varchar", "change": "varchar"}
_FIX |= {"was": "varchar", "state": "varchar", "by": "varchar", "at": "timestamptz", "why": "varchar", "id": "varchar"}


def rows_sql(columns: Mapping[str, str], rows: Iterable[Iterable[object]]) -> str:
    """Takes the columns' types."""
    text = json.dumps([dict(zip(columns, row, strict=True)) for row in rows])
    fields = ", ".join(f"{quoted(name)} {kind}" for name, kind in columns.items())
    return f"select unnest({literal(text)}::json::struct({fields})[], max_depth := 2)"


def fixes_sql(warehouse: Warehouse, context: BusinessContext) -> str:
    """Each at the line that its row has now. Times are on the business's clocks."""
    rows = []
    for feed in context.business.feeds:
        standings = read_standings(warehouse, feed)
        for fix in fixes_of(context, feed):
            state, place, _ = standings.get(fix.id) or Standing(FixState.NEW, fix.place, "")
            was = ", ".join(f"{name}={text}" for name, text in fix.row.items() if name in (fix.values or fix.row))
            rows.append(
                (place.file, place.line, place.sheet or None, fix.change, was, state, fix.by, fix.at, fix.why, fix.id)
            )
    return f'select * replace ("at"::timestamp as "at") from ({rows_sql(_FIX, rows)})'
