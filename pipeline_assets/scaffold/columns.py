"""A column's declaration, from its header and its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from typing import Any, NamedTuple

import duckdb
import polars as pl
from anyascii import anyascii

from pipeline_assets.declarations.feed_rules import MOVEMENT, RESERVED_COLUMNS
from pipeline_assets.declarations.feeds import PARENT_LINE
from pipeline_assets.months import month_start
from pipeline_assets.names import header_key
from pipeline_assets.readers.json import read_lists
from pipeline_assets.scaffold.profile.columns import Examined, examine
from pipeline_assets.scaffold.profile.roles import awaits_amounts, is_code, why_not_summed
from pipeline_assets.scaffold.profile.statuses import is_yes_or_no
from pipeline_assets.scaffold.profile.table import examine_records
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.staging.validation import EARLIEST_DAY

# The last are MetricFlow's own.
_TAKEN = {
    *RESERVED_COLUMNS,
    PARENT_LINE,
    MOVEMENT,
    "record_count",
    "metric_time",
    "hour",
    "day",
    "week",
    "month",
    "quarter",
    "year",
}
_KINDS = {"date": "Day", "time": "Time", "time of day": "TimeOfDay", "duration": "Duration", "flag": "Boolean"}
_DATE_PARTS = ("year|jahr|ano|annee", "month|monat|mes|mois", "day|tag|dia|jour")
_USUAL_PLACES = 8
_MOST_PLACES = 12
_LONGEST_NAME = 60


class Refunds(NamedTuple):
    marks: list[str]
    condition_sql: str
    """A refund that has a sign is netted, and so doesn't meet it."""


@dataclass(eq=False)
class ColumnDraft:
    name: str
    kind: str
    examined: Examined
    options: dict[str, Any] = field(default_factory=dict)
    not_summed: str = "no number"
    """Why its sum would mean nothing. Empty for an amount."""
    splits: list["ColumnDraft"] = field(default_factory=list)
    """It is added up only within each of their values, such as a currency."""
    refunds: Refunds | None = None
    """If it splits amounts into refunds and all the rest."""
    children: list["ColumnDraft"] = field(default_factory=list)

    @property
    def holds_names(self) -> bool:
        """Of people or firms, whose spellings an alias can merge. Numbers and addresses are none."""
        words = [word for word in words_of(self.examined.name) if word not in ("name", "nome", "nombre", "nom")]
        if self.kind != "Text" or not (is_about(words[-1], Topic.PARTY) if words else self.examined.name):
            return False
        return bool(2 * self.examined.text.str.contains(r"[\d@]").sum() <= self.examined.text.count())

    def goes_by(self, name: str) -> bool:
        return name in (self.name, self.examined.name) or header_key(name) == header_key(self.examined.name)


def draft_columns(columns: Sequence[Examined], taken: Sequence[str] = (), prefix: str = "") -> list[ColumnDraft]:
    """`taken` are names that a list's records get from their parent. Their own of that name get the `prefix`."""
    drafts, used = list[ColumnDraft](), {*_keywords(), *taken}
    lists = tuple(f"{column.name}." for column in columns if column.kind == "list")
    for position, column in enumerate(columns, 1):
        name = identifier(_spelled_out(column.name), f"column_{position}", set())
        used.add(name := identifier(f"{prefix}_{name}" if name in taken else name, "", used))
        draft = ColumnDraft(name, _KINDS.get(column.kind, "Text"), column)
        if header_key(name) != header_key(column.name.replace("%", "pct")):
            draft.options = {"description": column.name, "headers": [column.name]}
        if (column.is_number and not is_code(column) and len(column.currencies) < 2) or awaits_amounts(column):
            _as_number(draft, is_in_a_list=column.name.startswith(lists))
        elif column.is_dated:
            _allow_its_dates(draft)
        elif column.kind == "list":
            draft.kind = "Children"
        drafts.append(draft)
    return drafts


def draft_joined_date(drafts: Sequence[ColumnDraft]) -> tuple[ColumnDraft, list[ColumnDraft]] | None:
    """From a year, a month and a day that have a column each, with those three."""
    parts = [draft for name in _DATE_PARTS for draft in drafts if re.fullmatch(name, header_key(draft.examined.name))]
    if len(parts) != len(_DATE_PARTS) or any(draft.examined.is_dated for draft in drafts):
        return None
    cells = pl.select(pl.concat_str([part.examined.text for part in parts], separator=" ")).to_series()
    joined = examine("date", cells, None, ".")
    if not joined.is_dated or any(joined.votes) or joined.values.has_nulls():
        return None
    _allow_its_dates(draft := ColumnDraft(identifier("date", "", {draft.name for draft in drafts}), "Day", joined))
    return draft, parts


def draft_children(parent: ColumnDraft, carried: Sequence[str]) -> None:
    sheet, _ = read_lists(parent.examined.text)
    records = pl.concat(sheet.batches)
    parent.children = draft_columns(examine_records(records, sheet.header, sheet.form), carried, parent.name)
    for child in (child for child in parent.children if child.kind == "Children"):
        draft_children(child, carried)


def identifier(text: str, otherwise: str, taken: set[str]) -> str:
    """A name for SQL and Python. Other scripts are spelt in Latin letters."""
    spelled = anyascii(re.sub(r"[^\w\s%#\u0300-\u036f\u0900-\u109f]", " ", text))
    name = "_".join(words_of(spelled))[:_LONGEST_NAME].rstrip("_") or otherwise
    name = name if name[0].isalpha() else f"column_{name}"
    while name in taken:
        name += "_value"
    return name


@cache
def _keywords() -> set[str]:
    found = duckdb.execute("select keyword_name from duckdb_keywords() where keyword_category <> 'unreserved'")
    return _TAKEN | {word for (word,) in found.fetchall()}


def _spelled_out(header: str) -> str:
    """A sheet with months across may have dates for headers."""
    month = month_start(found[1]) if (found := re.fullmatch(r"(\d{4}-\d\d)(?:-01)?", header)) else None
    return f"{month:%b %Y}" if month else header


def _as_number(draft: ColumnDraft, is_in_a_list: bool) -> None:
    column = draft.examined
    draft.not_summed = why_not_summed(column)
    if is_yes_or_no(column):
        draft.not_summed = "yes or no"
    if is_in_a_list:
        draft.not_summed = "part of a list"  # From a lone object, which the list's own feed counts.
    if unit := column.unit or "".join(column.currencies):
        draft.options["unit"] = unit
    places = column.text.str.extract(r"[.,](\d+)\D*$").str.len_bytes().cast(pl.Int64).max()
    is_measured = not isinstance(places, int) or places <= _MOST_PLACES
    if column.kind == "whole number" and is_about(column.name, Topic.PERIOD):
        draft.kind = "Whole"
    elif is_about(column.name, Topic.LEVEL) or (column.is_number and (column.values.abs() >= 1e15).any()):
        draft.kind = "Number"
    elif is_measured or is_about(column.name, Topic.MONEY):
        # Today's whole amounts say nothing of next month's.
        spare = places + 2 if isinstance(places, int) else 0
        draft.kind, draft.options["places"] = "Exact", min(max(_USUAL_PLACES, spare), _MOST_PLACES)
    else:
        draft.kind = "Number"


def _allow_its_dates(draft: ColumnDraft) -> None:
    """Its two-digit years have been read up to 2068. Those beyond today are births, or else lie ahead."""
    column, today = draft.examined, date.today()
    days = column.values.cast(pl.Date)
    future = days.filter(days > today + timedelta(days=1))
    are_near = len(future) > 0 and (future < today + timedelta(days=3_653)).all() and not (days < EARLIEST_DAY).any()
    if is_about(column.name, Topic.AHEAD) or (are_near and not is_about(column.name, Topic.BIRTH)):
        draft.options["ahead"] = True
    draft.options["any_date_when"] = "true"
