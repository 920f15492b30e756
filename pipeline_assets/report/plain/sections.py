"""Its main total now against before, by month, and by category."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.metrics.compiler import metric_catalog, metric_names
from pipeline_assets.report.numbers import PartlyKnown, amount, change, in_words, known_part, shown
from pipeline_assets.report.page import Page
from pipeline_assets.report.periods import Period
from pipeline_assets.report.plain.blanks import unknown_when
from pipeline_assets.report.records import Records
from pipeline_assets.report.subpage import Figure
from pipeline_assets.report.totals import Subject, Total, subjects_of, summed_metrics
from pipeline_assets.sql import quoted, quoted_list
from pipeline_assets.storage.connection import Row
from pipeline_assets.wording import counted

_RECORDS = Total("Records", "", "1")
_MOST_FIGURES, _MOST_CATEGORIES, _MOST_BARS, _MOST_MONTHS, _MOST_ROWS = 3, 4, 8, 12, 200


def write_plain(page: Page, context: BusinessContext) -> None:
    subjects = subjects_of(page.warehouse, context)
    filled = [subject for subject in subjects if page.warehouse.value(f"select 1 from {subject.source} limit 1")]
    for subject in filled:
        _Summary(page, subject, is_first=subject is filled[0]).write()
    if filled:
        _other_metrics(page, context)
        _tables(page, context)


class _Summary:
    def __init__(self, page: Page, subject: Subject, is_first: bool) -> None:
        self.page, self.subject, self.is_first = page, subject, is_first
        self.totals = [*subject.totals, _RECORDS]
        self.main, self.headings = self.totals[0], [total.heading for total in self.totals]
        self.day = f"({subject.day})::date" if subject.day else ""
        self.span = page.span(subject.source, subject.day) if subject.day else None
        # Records that are all dated the first of a month each stand for that month.
        first_days = f"select bool_and(day({self.day}) = 1) and count(distinct {self.day}) > 1 from {subject.source}"
        if self.span and page.warehouse.value(first_days):
            self.span = Period(self.span.first, Period.month_of(self.span.last).last)
        self.period = self.span and Period.month_of(self.span.last).within(self.span)
        self.unknown_when = {total.heading: unknown_when(page.warehouse, subject, total) for total in subject.totals}
        optional = [total.heading for total in subject.totals if total.is_split or not self.unknown_when[total.heading]]
        self.records = Records(
            subject.source, self._columns(), day=self.day, totals=self.headings[:-1], optional=optional
        )

    def write(self) -> None:
        if self.is_first:
            self._lead()
        if self.span:
            self._months(self.span)
        categories = [(label, sql) for label, sql in self.subject.categories.items() if self._groups_records(sql)]
        for label, sql in categories[:_MOST_CATEGORIES]:
            self._category(label, sql)

    def _lead(self) -> None:
        [now], main, period = self._sums(self.period), self.main, self.period
        when, count = f"For {period}" if period else "Over all records", counted(now["Records"], "record")
        said = f"{self._amount(now, main)}, from {count}" if self.subject.totals else count
        answer = f"{when}: {main.label.lower()} {said}." if self.subject.totals else f"{when}: {said}."
        everything = self.records.where(self.subject.title, period)
        figures: dict[str, Figure] = {
            t.heading: (self._amount(now, t), everything) for t in self.totals[:_MOST_FIGURES]
        }
        earlier = period and period.months_earlier(1)
        if earlier and self.span and earlier.first >= self.span.first and (before := self._sums(earlier)[0])["Records"]:
            how = change(now[main.heading], before[main.heading]) or "against"
            answer += f" That is {how} {self._amount(before, main)} for {earlier}."
            opens = self.records.where(self.subject.title, earlier)
            figures[f"{main.label}, {earlier}"] = (self._amount(before, main), opens)
        elif period:
            answer += " The month before lacks the same days to compare with."
        self.page.lead(answer, figures, period or "")

    def _months(self, span: Period) -> None:
        rows = []
        for sums in sorted(self._sums(None, f"date_trunc('month', {self.day})::date"), key=_by_group, reverse=True):
            if first := sums.pop("group"):
                # A month is cut to the days that there are, unless a stray record lies beyond them.
                whole = Period.month_of(first)
                month = whole.within(span)
                label = whole if month == whole or self._sums(month)[0]["Records"] < sums["Records"] else month
                opens = self.records.where(self.subject.title, label)
                rows.append({"Month": str(label), **sums, "opens": opens})
            else:
                opens = self.records.where("With no date", equal={self.day: None})
                rows.append({"Month": "No date", **sums, "opens": opens})
        count = counted(sum(row["Records"] for row in rows), "record")
        self.page.section(self._titled("month"), f"All {count}, from {span}.")
        bars = [(self.main.label, row["Month"], row[self.main.heading]) for row in reversed(rows[:_MOST_MONTHS])]
        if len(bars) > 1:
            latest = f", the latest {_MOST_MONTHS}" if len(rows) > _MOST_MONTHS else ""
            self._chart(self.page.bars, f"{self.main.label} by month{latest}", bars)
        recent = Period.ending(span.last, 90).within(span)
        days = [(self.main.label, row["group"], row[self.main.heading]) for row in self._sums(recent, self.day)]
        if any(day.day > 1 for _, day, _ in days):
            self._chart(self.page.lines, f"{self.main.label} by day, {recent}", days)
        self.page.table(rows, totals=self.headings)

    def _category(self, label: str, sql: str) -> None:
        heading = self.main.heading
        latest = {row["group"]: row[heading] for row in self._sums(self.period, sql)}
        recent = f"In {self.period}" + (f", {self.main.unit}" if self.main.unit else "")
        rows, has_earlier = [], self.period != self.span
        groups = self._sums(None, sql)
        for sums in sorted(groups, key=lambda row: (-abs(known_part(row[heading]) or 0), shown(row["group"]))):
            value = sums.pop("group")
            name = "Not given" if value is None else str(value) if type(value) is int else shown(value)
            opens = self.records.where(f"{label}: {name}", equal={sql: value})
            rows.append(
                {label: name, **sums, **({recent: latest.get(value, 0)} if has_earlier else {}), "opens": opens}
            )
        self.page.section(self._titled(label.lower()), f"All records, from {self.span}." if self.span else "")
        largest = f", the largest {_MOST_BARS} of {len(rows):,}" if len(rows) > _MOST_BARS else ""
        bars = [(self.main.label, row[label], row[heading]) for row in rows[:_MOST_BARS]]
        self._chart(self.page.bars, f"{self.main.label}{largest}", bars)
        query = f"select {sql}, sum({self.main.sql}) from {self.subject.source} group by 1"
        self.page.table(rows, totals=[*self.headings, recent], query=query)

    def _chart(self, draw: Callable[..., None], title: str, points: list[tuple[str, Any, Any]]) -> None:
        note = ", without what is unknown" if any(isinstance(value, PartlyKnown) for *_, value in points) else ""
        draw(title + note, [(series, at, known_part(value)) for series, at, value in points], self.main.unit)

    def _sums(self, period: Period | None, group: str = "") -> list[Row]:
        sums = ", ".join(
            f"(sum({t.sql}), count(*) filter ({self.unknown_when[t.heading] or 'false'})) as {quoted(t.heading)}"
            for t in self.subject.totals
        )
        selected = ", ".join(filter(None, [group and f'{group} as "group"', sums, 'count(*) as "Records"']))
        scope = period.sql(self.day) if period else "true"
        rows = self.page.warehouse.rows(f"select {selected} from {self.subject.source} where {scope} group by all")
        return [row | {heading: _total(*row[heading]) for heading in self.unknown_when} for row in rows]

    def _groups_records(self, sql: str) -> bool:
        """Not a column with one value, nor one such as a note that has another in nearly every record."""
        [(values, rows)] = self.page.warehouse.tuples(
            f"select count(distinct {sql}), count(*) from {self.subject.source}"
        )
        return bool(1 < values <= max(50, rows / 2) and (values < rows or rows <= _MOST_BARS))

    def _columns(self) -> dict[str, str]:
        taken = {total.sql.strip('"') for total in self.totals} | {self.subject.day.strip('"'), "is_valid"}
        names = [name for name in self.page.warehouse.schema(f"from {self.subject.source}") if name not in taken]
        own = {in_words(name): quoted(name) for name in names if not name.startswith("source_")}
        day = {"Day": self.day} if self.day else {}
        return day | own | {total.heading: total.sql for total in self.subject.totals}

    def _amount(self, sums: Row, total: Total) -> str:
        value = sums[total.heading]
        return amount(value, total.unit) if total.unit or value is None else shown(value, total.heading)

    def _titled(self, by: str) -> str:
        return f"By {by}" if self.is_first else f"{self.subject.title} by {by}"


def _total(known: Any, unknown_records: int) -> Any:
    if not unknown_records:
        return known or 0
    return None if known is None else PartlyKnown(known)


def _by_group(row: Row) -> str:
    return str(row["group"] or "")


def _other_metrics(page: Page, context: BusinessContext) -> None:
    """Ratios and the like, which only the semantic layer can work out."""
    charts, summed = [], summed_metrics(context)
    for name in (name for name in metric_names(context) if name not in summed):
        description = metric_catalog(context).metrics[name]
        with suppress(UsageError):  # Not every metric can be had by month.
            points = [(name, row["month"], row[name]) for row in page.metrics(name, by=["month"])]
            charts.append((description.rstrip(".") or in_words(name), points))
    if charts:
        page.section("Other figures by month", "The first and the latest month may be incomplete.")
    for title, points in charts:
        page.lines(title, points, "")


def _tables(page: Page, context: BusinessContext) -> None:
    tables = [table for table in context.business.tables if not table.name.startswith("int_")]
    if tables:
        page.section("Tables")
    for table in tables:
        order = f"{quoted_list([table.day])} desc" if table.day else quoted_list(table.key) or "all"
        count = page.warehouse.value(f"select count(*) from {table.name}")
        rows = page.warehouse.rows(f"from {table.name} order by {order} limit {_MOST_ROWS}")
        page.table(
            [{in_words(name): value for name, value in row.items()} for row in rows],
            f"{in_words(table.name)}: {table.description.rstrip('.')} ({counted(count, 'row')})",
            query=f"from {table.name}",
            count=count,
        )
