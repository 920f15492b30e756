"""What a business's `report.py` reads from and writes on."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import TypeAlias

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.metrics.compiler import metrics_sql
from pipeline_assets.metrics.queries import MetricQuery
from pipeline_assets.report import numbers, periods, records, subpage
from pipeline_assets.report.subpage import Notice, Subpage
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.wording import counted, listed


class Page(Subpage):
    """The first chart also shows on the asset in Dagster."""

    Period: TypeAlias = periods.Period
    Records: TypeAlias = records.Records
    Sheet: TypeAlias = Subpage
    Figure: TypeAlias = subpage.Figure
    amount = staticmethod(numbers.amount)
    change = staticmethod(numbers.change)

    def __init__(
        self, warehouse: Warehouse, context: BusinessContext, rejected: Mapping[date, int] | None = None
    ) -> None:
        super().__init__(context.business.title, subpage.Room())
        self.warehouse, self._context, self._rejected = warehouse, context, rejected or {}
        self.answer = "There are no figures yet."
        self.notices: list[Notice] = []

    def metrics(self, *names: str, by: Sequence[str] = (), period: periods.Period | None = None) -> list[Row]:
        """Metrics from `metrics.yml`, in the order of their dimensions."""
        first, last = (period.first, period.last) if period else (None, None)
        return self.warehouse.rows(metrics_sql(self._context, MetricQuery(names, by, first=first, last=last)))

    def span(self, source: str, day: str) -> periods.Period | None:
        """From a table's first day to its latest. A few records long after the rest get a notice, and don't move it."""
        dated = f"select ({day})::date, count(*) from {source} where ({day})::date <= ? group by 1"
        counts = dict(self.warehouse.tuples(dated, self._context.tomorrow))
        if not (latest := periods.latest_day(counts)):
            return None
        if strays := sorted(later for later in counts if later > latest):
            self._notice_strays(source, day, latest, strays, sum(counts[later] for later in strays))
        return periods.Period(min(counts), latest)

    def rejected(self, period: periods.Period) -> int:
        """How many rows of those days are in no total."""
        return sum(count for day, count in self._rejected.items() if day in period)

    def notice(self, text: str, advice: str = "", opens: records.Selection | None = None) -> None:
        """Says above the figures what they lack, and what to do about it."""
        self.notices.append(Notice(text, advice, opens=opens))

    def sheet(self, title: str) -> "Page.Sheet":
        """A new sheet, for a figure or a row to open to."""
        return Page.Sheet(title, self._room)

    def _notice_strays(self, source: str, day: str, latest: date, strays: list[date], count: int) -> None:
        places = ""
        if {"source_file", "source_line"} <= self.warehouse.schema(f"from {source}").keys():
            lines = f"select source_file, source_line from {source} where ({day})::date between ? and ? order by all"
            found = self.warehouse.tuples(lines, strays[0], strays[-1])
            places = f" ({listed((f'{numbers.short_name(file)} line {line}' for file, line in found), most=3)})"
        self.notice(
            f"{counted(count, 'record is', 'records are')} dated {listed(map(periods.Period.ending, strays), most=3)}, "
            f"long after the rest{places}. This page takes {periods.Period.ending(latest)} as the latest day.",
            "If a date is mistyped, correct it in the file. Until then the record counts under the date that it has.",
        )
