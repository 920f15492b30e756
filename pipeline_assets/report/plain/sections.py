"""Its main totals now against before, by month, and by category."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pipeline_assets.decisions.questions import read_questions
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.report.balances import accounts_of
from pipeline_assets.report.numbers import (
    PartlyKnown,
    amount,
    change,
    known_part,
    places_for,
    shown,
    total_of,
)
from pipeline_assets.report.page import Page
from pipeline_assets.report.periods import Period, is_covered
from pipeline_assets.report.plain.accounts import balance_figures, balance_sentence, join_the_lead, write_balances
from pipeline_assets.report.plain.blanks import blanks_of
from pipeline_assets.report.plain.further import write_other_metrics, write_tables
from pipeline_assets.report.records import Records
from pipeline_assets.report.totals import RECORDS, Subject, Total, subjects_of
from pipeline_assets.sql import quoted, words_in
from pipeline_assets.storage.connection import Row
from pipeline_assets.wording import counted, listed

_MOST_FIGURES, _MOST_COLUMNS, _MOST_CATEGORIES, _MOST_BARS, _MOST_MONTHS = 4, 8, 4, 8, 12
_TREND_DAYS = 90
_NUMBERING = re.compile(r"(?i)\b(id|no|num|number|reference)$")


def write_plain(page: Page, context: BusinessContext) -> None:
    subjects = subjects_of(page.warehouse, context)
    filled = [subject for subject in subjects if page.warehouse.value(f"select 1 from {subject.source} limit 1")]
    filled.sort(key=lambda one: bool(one.feed and one.feed.balance and one.feed.balance.owed))  # A debt never leads.
    has_several = sum(bool(subject.feed and subject.feed.balance) for subject in filled) > 1
    for subject in filled:
        _Summary(page, subject, subject is filled[0], lone_account=subject.title * has_several).write()
    if filled:
        write_other_metrics(page, context)
        write_tables(page, context)


class _Summary:
    def __init__(self, page: Page, subject: Subject, is_first: bool, lone_account: str) -> None:
        self.page, self.subject, self.is_first = page, subject, is_first
        self.lone_account = lone_account
        """What to call its account, where other feeds have accounts too."""
        own = [total for at, total in enumerate(subject.totals) if at < _MOST_COLUMNS or total.flow]
        self.blanks = {total.heading: blanks_of(page.warehouse, subject, total) for total in own}
        self.totals = [*own, Total(RECORDS, "", "1", subject.count_metric)]
        self.day = f"({subject.day})::date" if subject.day else ""
        self.days = self._grouped(self.day or "null::date", self.totals)
        dated = {row["group"]: row[RECORDS][0] for row in self.days if row["group"]}
        self.span = page.span_of(subject.source, subject.day, dated)
        # Records that are all dated the first of a month each stand for that month.
        self.is_monthly = len(dated) > 1 and all(day.day == 1 for day in dated)
        if self.span and self.is_monthly:
            self.span = Period(self.span.first, Period.month_of(self.span.last).last)
        self.all_days = self.span and Period(min(self.span.first, *dated), max(self.span.last, *dated))
        """With the strays, and the records that are dated ahead."""
        self.period = self.span and Period.month_of(self.span.last).within(self.span)
        self.accounts = accounts_of(page.warehouse, subject, lone_account)
        # Where some values are unknown, a blank means that, and so a record of another currency shows 0.
        lacking = {
            t.heading: f"if({self._unknown_when(t)}, null, coalesce({t.sql}, 0))"
            for t in own
            if any(day[t.heading][1] for day in self.days)
        }
        self.records = Records(
            subject.source,
            subject.columns(page.warehouse, own) | lacking,
            day=self.day,
            totals=list(self.blanks),
            optional=[heading for heading in self.blanks if heading not in lacking],
        )

    def write(self) -> None:
        if self.is_first:
            self._lead()
        else:
            join_the_lead(self.page, self.accounts, self.records)
        if self.span:
            if undated := [day for day in self.days if not day["group"]]:
                count = counted(self._sum(undated, self.totals)[RECORDS], "record")
                text = f"{self.subject.title} has {count} with no date, and so in no month."
                self.page.notice(text, opens=self.records.where("With no date", None, {self.day: None}))
            write_balances(
                self.page, self.accounts, self.records, self.span, "The" if self.is_first else self.subject.title
            )
            self._months(self.span)
        for label, sql in self._categories():
            self._category(label, sql)

    def _lead(self) -> None:
        period, now = self.period, self._during(self.period)
        earlier = period and period.months_earlier(1)
        days = (day["group"] for day in self.days if day["group"])
        before = self._during(earlier) if earlier and self.span and is_covered(earlier, self.span, days) else {}
        # While a file waits, a fall may be only what it holds.
        is_waiting = self.subject.feed and read_questions(self.page.warehouse).get(self.subject.feed.suffix)
        before, leading = before if before.get(RECORDS) and not is_waiting else {}, self._leading(self.totals)
        if flows := [total for total in leading if total.flow]:
            shown_totals = flows[:_MOST_FIGURES]
        else:
            shown_totals = [*list(dict.fromkeys([*leading, *self.totals[:-1]]))[: _MOST_FIGURES - 1], self.totals[-1]]
        everything = self.records.where(self.subject.title, period)
        are_labels_shared = len({total.label for total in shown_totals}) < len(shown_totals)
        whose = f" ({self.lone_account.lower()})" if self.lone_account else ""
        whose *= not shown_totals[0].label.startswith(self.lone_account)  # A later feed's metrics have its name.
        figures = {
            (total.heading if are_labels_shared else total.label) + whose: Page.Figure(
                now[total.heading],
                total.unit,
                before=before.get(total.heading),
                metric=total.metric,
                opens=everything,
                places=self._places(total),
            )
            for total in shown_totals
        }
        answer = f"For {period}" if period else "Over all records"
        answer += f", in {self.lone_account.lower()} alone: " if self.lone_account else ": "
        if flows:
            came, went = (
                listed(self._amount(now, total) for total in flows if total.flow == flow) or "nothing"
                for flow in ("money_in", "money_out")
            )
            answer += f"{came} came in, and {went} went out."
        elif len(self.totals) == 1:
            answer += f"{counted(now[RECORDS], 'record')}."
        else:
            sums = listed(f"{total.label.lower()} {self._amount(now, total)}" for total in leading)
            answer += f"{sums}, from {counted(now[RECORDS], 'record')}."
        if period and self.accounts:
            figures |= balance_figures(self.accounts, self.records, period, earlier if before else None)
            answer += balance_sentence(self.accounts, period)
        elif before and len(leading) == 1 and (how := change(now[leading[0].heading], before[leading[0].heading])):
            answer += f" That is {how} for {earlier}."
        self.page.lead(answer, figures, period or "", earlier)

    def _months(self, span: Period) -> None:
        days_of: dict[Period | None, list[Row]] = defaultdict(list)
        for day in sorted(self.days, key=lambda day: str(day["group"] or ""), reverse=True):
            days_of[day["group"] and Period.month_of(day["group"])].append(day)
        rows: list[Row] = []
        for month, days in days_of.items():
            # A month is cut to the days that there are, unless a stray record lies beyond them.
            label = month and (month.within(span) if all(day["group"] in span for day in days) else month)
            title, equal = (self.subject.title, {}) if label else ("With no date", {self.day: None})
            row: Row = {"Month": str(label or "No date"), **self._sum(days, self.totals)}
            if label and len(self.accounts) == 1 and (lone := self.accounts[0]).is_known:
                row |= {f"{lone.measure} at its end": last.closing} if (last := lone.on(label.last)) else {}
            rows.append(row | {"opens": self.records.where(title, label, equal)})
        count = counted(sum(row[RECORDS] for row in rows), "record")
        self.page.section(self._titled("month"), f"{self.all_days}: {count}.")
        latest = f", the latest {_MOST_MONTHS}" if len(rows) > _MOST_MONTHS else ""
        for total in self._leading(self.totals)[:2] if len(rows) > 1 else ():
            bars = [(row["Month"], row[total.heading]) for row in reversed(rows[:_MOST_MONTHS])]
            self._chart(self.page.bars, f"{total.label} by month{latest}", total, bars)
        recent, main = Period.ending(span.last, _TREND_DAYS).within(span), self._leading(self.totals)[0]
        days = [day for day in self.days if day["group"] and day["group"] in recent]
        if len(days) > 1 and not self.is_monthly and not self.accounts:
            points = [(day["group"], total_of(*day[main.heading])) for day in days]
            self._chart(self.page.lines, f"{main.label} by day, {recent}", main, points)
        self.page.table(rows, totals=[total.heading for total in self.totals])

    def _categories(self) -> list[tuple[str, str]]:
        """Not one with a single value, one that hardly ever repeats, or one that the totals are split by already."""
        if not (categories := self.subject.categories):
            return []
        orders = [blanks.orders for blanks in self.blanks.values() if blanks.orders]
        tests = ", ".join(f"(approx_count_distinct({sql}), min({sql}) < max({sql}))" for sql in categories.values())
        [(count, *found)] = self.page.warehouse.tuples(f"select count(*), {tests} from {self.subject.source}")
        grouping = [
            (label, sql)
            for (label, sql), (values, varies) in zip(categories.items(), found, strict=True)
            if varies
            and (values <= max(min(50, 0.8 * count), count / 2) or count <= _MOST_BARS)
            and not (_NUMBERING.search(label) and values > count / 2)
            and not any(total.is_split and sql.strip('"') in words_in(total.sql) for total in self.totals)
            and all(quoted(sql.strip('"')) != one.name for one in orders)
        ]
        # An export has many columns of its orders before those of their lines, which say what was sold.
        finer = [one for one in grouping if any(one[1] not in order.own for order in orders)][: _MOST_CATEGORIES // 2]
        return list(dict.fromkeys([*finer, *grouping]))[:_MOST_CATEGORIES]

    def _can_split(self, total: Total, label: str, sql: str) -> bool:
        """An order's amount only by what belongs to an order, and a line's only by what each line has."""
        if total.categories is not None and label not in total.categories:
            return False
        if orders := total.heading in self.blanks and self.blanks[total.heading].orders:
            return sql in orders.own
        return not any(sql in blanks.orders.on_first_lines for blanks in self.blanks.values() if blanks.orders)

    def _category(self, label: str, sql: str) -> None:
        if not (totals := [total for total in self.totals if self._can_split(total, label, sql)]):
            return
        charted, has_earlier = self._leading(totals)[:2], self.period != self.span
        is_recent = self.period.sql(self.day) if self.period and has_earlier else "false"
        groups: dict[Any, list[Row]] = defaultdict(list)
        for part in self._grouped(sql, totals, is_recent):
            if any(part[total.heading] != (None, 0) for total in totals):
                groups[part["group"]].append(part)
        others = [total.heading for total in self.totals if total not in totals]
        main = next((total for total in totals if total.flow == "net" and total.unit == charted[0].unit), charted[0])
        rows = []
        recent = [f"{main.label} for {self.period}, {main.unit}".removesuffix(", ")] if has_earlier else []
        for value, parts in groups.items():
            name = "Not given" if value is None else str(value) if type(value) is int else shown(value)
            latest = self._sum((part for part in parts if part["is_recent"]), [main])
            title, equal = f"{label}: {name}", {sql: value}
            opens = (
                self.records.statement(title, self.span, equal, others)
                if self.span
                else self.records.where(title, None, equal, others)
            )
            lately = dict.fromkeys(recent, latest[main.heading])
            rows.append({label: name, **self._sum(parts, totals), **lately, "opens": opens})
        rows.sort(key=lambda row: (-sum(abs(known_part(row[t.heading]) or 0) for t in charted), row[label]))
        note = f"All records, {self.all_days}." if self.span else ""
        if whole := [t.label.lower() for t in self.totals[:1] if t not in totals]:
            note += f" The {whole[0]} is of whole orders, and can't be split this way."
        self.page.section(self._titled(label.lower()), note.strip())
        for total in charted:
            bars = [(row[label], row[total.heading]) for row in rows if row[total.heading] != 0]
            bars.sort(key=lambda bar: -abs(known_part(bar[1]) or 0))
            largest = f", the largest {_MOST_BARS} of {len(bars):,}" if len(bars) > _MOST_BARS else ""
            self._chart(self.page.bars, f"{total.label}{largest}", total, bars[:_MOST_BARS])
        query = f"select {sql}, sum({totals[0].sql}) from {self.subject.source} group by 1"
        self.page.table(rows, main=main.heading, totals=[*(total.heading for total in totals), *recent], query=query)

    def _leading(self, totals: Sequence[Total]) -> list[Total]:
        """Money in and out, or else the main total. Where that is split, each currency or side, the busiest first."""
        main = totals[0]
        flows = [total for total in totals if total.flow in ("money_in", "money_out")]
        parts = flows or [t for t in totals if t is main or (t.is_split and main.column and t.column == main.column)]
        days_used = {t: sum(day[t.heading][0] is not None for day in self.days) for t in parts}
        return sorted((t for t in parts if days_used[t]), key=lambda t: (-days_used[t], t.unit)) or [main]

    def _chart(self, draw: Callable[..., None], title: str, total: Total, points: list[tuple[Any, Any]]) -> None:
        note = ", without what is unknown" if any(isinstance(value, PartlyKnown) for _, value in points) else ""
        draw(title + note, [(total.label, at, known_part(value)) for at, value in points], total.unit)

    def _grouped(self, group: str, totals: Sequence[Total], is_recent: str = "false") -> list[Row]:
        """Each total as its sum, and the count of records in which it is unknown."""
        sums = ", ".join(
            f"(sum({t.sql}), {f'count(*) filter ({when})' if (when := self._unknown_when(t)) else 0}) as _{at}"
            for at, t in enumerate(totals)
        )
        found = self.page.warehouse.tuples(
            f"select {group}, {is_recent}, {sums} from {self.subject.source} group by 1, 2"
        )
        return [dict(zip(["group", "is_recent", *(t.heading for t in totals)], row, strict=True)) for row in found]

    def _sum(self, parts: Iterable[Row], totals: Sequence[Total]) -> Row:
        parts, sums = list(parts), {}
        for heading in (total.heading for total in totals):
            known = [part[heading][0] for part in parts if part[heading][0] is not None]
            sums[heading] = total_of(sum(known) if known else None, sum(part[heading][1] for part in parts))
        return sums

    def _during(self, period: Period | None) -> Row:
        days = (day for day in self.days if not period or (day["group"] and day["group"] in period))
        return self._sum(days, self.totals)

    def _unknown_when(self, total: Total) -> str:
        return self.blanks[total.heading].unknown_when if total.heading in self.blanks else ""

    def _places(self, total: Total) -> int:
        """Alike for all periods. An account's money has its cents."""
        return max(places_for((day[total.heading][0] for day in self.days), total.heading), 2 if total.flow else 0)

    def _amount(self, sums: Row, total: Total) -> str:
        return amount(sums[total.heading], total.unit, self._places(total))

    def _titled(self, by: str) -> str:
        return f"By {by}" if self.is_first else f"{self.subject.title} by {by}"
