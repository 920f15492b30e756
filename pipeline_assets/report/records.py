"""The records behind a page's figures. The page holds each set once, and a figure opens to a selection of it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.report.periods import Period
from pipeline_assets.sql import all_of, literal


@dataclass(frozen=True, eq=False)
class Records:
    """The rows of a table or a subquery. Its `source_file` and `source_line` are shown with each."""

    source: str
    columns: Mapping[str, str]
    """Each heading, with its SQL."""
    _: KW_ONLY
    day: str = ""
    """SQL for a record's day. If the page can't hold every record, it keeps the latest days."""
    totals: Sequence[str] = ()
    """The headings to add up. The first is the main figure."""
    optional: Sequence[str] = ()
    """The headings under which no value means that there is none, and not that it is unknown."""
    note: str = ""

    @cached_property
    def id(self) -> str:
        return fingerprint(self.source, dict(self.columns), self.day, list(self.totals), self.note)

    def where(
        self,
        title: str,
        period: Period | None = None,
        equal: Mapping[str, Any] | None = None,
        without: Sequence[str] = (),
    ) -> "Selection":
        """The records of a period in which each piece of SQL has its value. `without` names headings to leave out."""
        return Selection(self, title, period, equal or {}, without)

    def statement(self, title: str, span: Period, equal: Mapping[str, Any], without: Sequence[str] = ()) -> "Selection":
        """The same to hand over: its reader chooses the period, and is offered the latest ones of `span`."""
        return Selection(self, title, None, equal, without, span)


@dataclass(frozen=True)
class Selection:
    records: Records
    title: str
    period: Period | None = None
    equal: Mapping[str, Any] = field(default_factory=dict)
    without: Sequence[str] = ()
    span: Period | None = None
    """Only a statement has one."""

    @property
    def condition_sql(self) -> str:
        """But for the period."""
        return all_of(f"({sql}) is not distinct from {literal(value)}" for sql, value in self.equal.items())

    @property
    def link(self) -> str:
        return fingerprint(self.records.id, self.title, self.period, self.condition_sql, list(self.without))

    @property
    def headings(self) -> list[str]:
        """What all its records have in common is in its title already."""
        records = self.records
        is_one_day = self.period and self.period.days == 1 and len(records.columns) > 2
        common = {*self.equal, *([records.day] if is_one_day else ())}
        return [
            heading
            for heading, sql in records.columns.items()
            if heading not in self.without and (heading in records.totals or sql not in common)
        ]
