"""The rows of a feed that are in no total: in which files, on which days, and what is at stake in them."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from pipeline_assets.declarations.columns import Exact
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import split_name
from pipeline_assets.report.numbers import Numeric, in_words
from pipeline_assets.report.totals import Total, feed_totals
from pipeline_assets.sql import literal, quoted, words_in
from pipeline_assets.staging.fixes.offers import open_errors_sql
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.connection import Row, Warehouse

_MOST_LISTED = 500
_LONGEST_TEXT = 240


class Stake(NamedTuple):
    total: Total
    known: Numeric | None
    unknown_rows: int


@dataclass
class Rejects:
    feed: Feed
    files: Counter[str] = field(default_factory=Counter)
    """The count of rows that are left out, by file, the latest file first."""
    days: Counter[date] = field(default_factory=Counter)
    stakes: list[Stake] = field(default_factory=list)
    has_corrections: bool = False
    """Some are in a later version of a file, so an earlier row may still count in their place."""
    lacking: dict[str, Counter[str]] = field(default_factory=dict)
    """For each total's label, the files with rows that count but whose value for it could not be read."""
    errors: list[Row] = field(default_factory=list)
    """The first of all its open errors, with those of rows that still count."""
    error_count: int = 0


def rejects_of(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> Rejects:
    rejects = Rejects(feed)
    errors = open_errors_sql(feed)
    groups = warehouse.tuples(f"""
        select source_file, sheet_id, error_day, is_left_out, count(*), max(source_version)
        from {errors} group by all order by max(merge_position) desc, source_file""")
    for file, _, day, is_left_out, count, version in groups:
        rejects.error_count += count
        if is_left_out:
            rejects.files[file] += count
            rejects.days.update({day: count} if day else {})
            rejects.has_corrections |= version > 1 or split_name(file)[1] > 0
    if groups:
        rejects.errors = warehouse.rows(f"""
            select source_file, source_version, source_sheet, source_line, is_latest, is_left_out, reason,
                left(source_text, {_LONGEST_TEXT}) || if(length(source_text) > {_LONGEST_TEXT}, '…', '') as text
            from {errors} order by merge_position desc, is_left_out desc, source_line limit {_MOST_LISTED}""")
        records = TypedStore(warehouse, context, feed).records(group[1] for group in groups)
        _add_stakes(warehouse, rejects, errors, records)
    return rejects


def _add_stakes(warehouse: Warehouse, rejects: Rejects, errors: str, records: str) -> None:
    feed = rejects.feed
    # A reason starts with a column's name unless the line is broken, and then its cells may be in the wrong columns.
    is_sound = f"(not _rejected or regexp_extract(_reason, '^\\w+') in {literal([c.name for c in feed.stored])})"
    source = f"""(
        select records.*, source_file as _file, reason as _reason, is_left_out as _is_left_out
        from {errors} as errors join {records} as records
            on _sheet = sheet_id and records.source_line = errors.source_line)"""
    for total in feed_totals(warehouse, feed, source, feed.totals):
        name = next(column.name for column in feed.totals if column.name in words_in(total.sql))
        [(known, unknown)] = warehouse.tuples(f"""
            select sum({total.sql}) filter ({is_sound}), count(*) filter (not {is_sound} or {quoted(name)} is null)
            from {source} where _is_left_out""")
        rejects.stakes.append(Stake(total, known, unknown))
        _note_lacking(warehouse, rejects, source, name, total.label)
    faulty = {word for error in rejects.errors for word in re.findall(r"(?:^|; )(\w+) ", error["reason"])}
    for other in (c for c in feed.read if isinstance(c, Exact) and c.name in faulty and c not in feed.totals):
        _note_lacking(warehouse, rejects, source, other.name, in_words(other.name))  # Such as a price.


def _note_lacking(warehouse: Warehouse, rejects: Rejects, source: str, column: str, label: str) -> None:
    if lacking := warehouse.tuples(f"""
        select _file, count(*) from {source}
        where not _is_left_out and regexp_matches(_reason, '(^|; ){column} ') group by 1 order by 1"""):
        rejects.lacking[label] = Counter(dict(lacking))
