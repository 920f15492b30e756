"""What a business's `report.py` reads from and writes on."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import TypeAlias

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.metrics.compiler import metrics_sql
from pipeline_assets.metrics.queries import MetricQuery
from pipeline_assets.report import numbers, periods, records, subpage
from pipeline_assets.report.subpage import Subpage
from pipeline_assets.report.view import Need, Notice
from pipeline_assets.sql import is_among
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.wording import counted, listed


class Page(Subpage):
    """The first chart also shows on the asset in Dagster."""

    Period: TypeAlias = periods.Period
    Records: TypeAlias = records.Records
    Sheet: TypeAlias = Subpage
    Figure: TypeAlias = subpage.Figure
    Noted: TypeAlias = numbers.Noted
    amount = staticmethod(numbers.amount)
    change = staticmethod(numbers.change)
    listed = staticmethod(listed)

    def __init__(
        self, warehouse: Warehouse, context: BusinessContext, rejected: Mapping[date, int] | None = None
    ) -> None:
        super().__init__(context.business.title, subpage.Shared())
        self.warehouse, self._context, self._rejected = warehouse, context, rejected or {}
        self.answer = "There are no figures yet."
        self.notices: list[Notice] = []

    def metrics(self, *names: str, by: Sequence[str] = (), period: periods.Period | None = None) -> list[Row]:
        """Metrics from `metrics.yml`, in the order of their dimensions."""
        first, last = (period.first, period.last) if period else (None, None)
        return self.warehouse.rows(metrics_sql(self._context, MetricQuery(names, by, first=first, last=last)))

    def span(self, source: str, day: str) -> periods.Period | None:
        """From a table's first day to its latest. A few records far from the rest get a notice, and don't move it."""
        dated = f"select ({day})::date, count(*) from {source} where ({day}) is not null group by 1"
        return self.span_of(source, day, dict(self.warehouse.tuples(dated)))

    def span_of(self, source: str, day: str, counts: Mapping[date, int]) -> periods.Period | None:
        """The same, from each day's count of records."""
        tomorrow = self._context.tomorrow
        counts = {on: count for on, count in counts.items() if on <= tomorrow}
        if (span := periods.usual_span(counts)) and (strays := {d: n for d, n in counts.items() if d not in span}):
            self._notice_strays(source, day, span, strays)
        return span

    def rejected(self, period: periods.Period) -> int:
        """How many rows of those days are in no total."""
        return sum(count for day, count in self._rejected.items() if day in period)

    def notice(self, text: str, advice: str = "", opens: records.Selection | Subpage | None = None) -> None:
        """Says above the figures what needs their reader, and what to do about it."""
        self.notices.append(Notice(Need.LOOK, text, advice, link=self.shared.link(opens)))

    def sheet(self, title: str) -> "Page.Sheet":
        """A new sheet, for a figure or a row to open to."""
        return Page.Sheet(title, self.shared)

    def _notice_strays(self, source: str, day: str, span: periods.Period, strays: Mapping[date, int]) -> None:
        places, link, are_strays = "", "", is_among(f"({day})::date", strays)
        if {"source_file", "source_line"} <= self.warehouse.schema(f"from {source}").keys():
            found = self.warehouse.tuples(
                f"select source_file, source_line from {source} where {are_strays} order by all"
            )
            places = f" ({listed((f'{numbers.short_name(file)} line {line}' for file, line in found), most=3)})"
            dated = records.Records(f"(from {source} where {are_strays})", {"Date": day}, day=day)
            link = self.shared.link(dated.where("Records dated far from the rest"))
        side = "after" if min(strays) > span.last else "before" if max(strays) < span.first else "before or after"
        text = (
            f"{counted(sum(strays.values()), 'record is', 'records are')} dated "
            f"{listed(map(periods.Period.ending, sorted(strays)), most=3)}, long {side} the rest{places}."
        )
        advice = "If a date is mistyped, correct it. Until then it counts under the date that it has."
        self.notices.append(Notice(Need.ROWS, text, advice, link=link))
