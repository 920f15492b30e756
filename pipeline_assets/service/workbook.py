"""The workbook that an accountant asks for. Its months, its lines and its files each add up to the same totals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import PARENT_LINE, Feed
from pipeline_assets.engine.graph import graph_of, upstream_of
from pipeline_assets.errors import UsageError
from pipeline_assets.home import replacing
from pipeline_assets.report.balances import accounts_of
from pipeline_assets.report.health.proved import proved_share
from pipeline_assets.report.numbers import in_words
from pipeline_assets.report.periods import Period
from pipeline_assets.report.plain.blanks import blanks_of
from pipeline_assets.report.render import Report
from pipeline_assets.report.totals import Subject, subjects_of
from pipeline_assets.service.deciding.listing import fixes_sql
from pipeline_assets.service.exports import XLSX_ROWS, Answer, Sheet, write_workbook
from pipeline_assets.sql import literal, quoted
from pipeline_assets.staging.fixes.offers import open_errors_sql
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.staged_sheets import IS_IN_FORCE, sheets_of
from pipeline_assets.wording import shell_argument

_PLACE = {"File": "source_file", "Sheet": "source_sheet", "Line": "source_line"}
_UNSETTLED = ("held", "refused", "waiting")
_FILE_HEADINGS = ["File", "Source", "Versions", "Status", "Proof", "Why"]
_ROW_COUNTS = ["Rows read", "Accepted", "Rejected", "Replaced or set aside"]


def export_workbook(
    warehouse: Warehouse,
    context: BusinessContext,
    path: Path,
    days: tuple[date | None, date | None],
) -> dict[str, int]:
    """Gives each sheet's count of rows. Nothing is written unless all fit."""
    first, last = days
    if path.suffix.lower() != ".xlsx":
        raise UsageError(f"The workbook's name must end in .xlsx, and {path.name} doesn't.")
    if first and last and first > last:
        raise UsageError(f"The first day, {first}, is after the last, {last}.")
    sheets = list(_Workbook(warehouse, context, first, last).sheets())
    with replacing(path) as draft:
        return write_workbook(sheets, draft)


class _Workbook:
    def __init__(self, warehouse: Warehouse, context: BusinessContext, first: date | None, last: date | None) -> None:
        self.warehouse, self.context, self.first, self.last = warehouse, context, first, last
        self.period = Period(first or date.min, last or date.max) if first or last else None
        self.summed = [subject for subject in subjects_of(warehouse, context) if subject.totals or subject.day]
        # Where a figure's table names no source lines, they are in the feeds that it is built on.
        traced = [subject.table for subject in self.summed if self._has_lines(subject)]
        covered = {*traced, *upstream_of(graph_of(context), traced)}
        self.subjects = [
            *self.summed,
            *(_lines_of(f) for f in context.business.feeds if f"stg_{f.suffix}" not in covered),
        ]

    def sheets(self) -> Iterator[Sheet]:
        lines = list(map(self._lines, self.subjects))  # First, so that one that is too long is refused at once.
        rejected = self._rejected()
        yield self._about()
        yield from map(self._months, self.summed)
        yield from self._balances()
        yield from lines
        yield self._files()
        yield rejected
        fixes = Answer(self.warehouse, f"select * exclude (id) from ({fixes_sql(self.warehouse, self.context)})")
        yield _sheet("Fixes", [in_words(name.removeprefix("source_")) for name in fixes.columns], list(fixes.rows()))

    def _about(self) -> Sheet:
        report = Report(self.warehouse, self.context)
        rows: list[tuple[Any, ...]] = [
            ("From", self.first or "The first record"),
            ("To", self.last or "The last record"),
            ("Last run, UTC", report.status.built_at and report.status.built_at.replace(microsecond=0)),
        ]
        if proved := proved_share(self.warehouse, self.context, report.status):
            rows.append(("Proof, of all files", proved.text))
        rows += [("Take note", f"{notice.text} {notice.advice}".strip()) for notice in report.notices]
        for subject in (subject for subject in self.subjects if self.period and subject.day):
            if count := self.warehouse.value(f"select count(*) from {subject.source} where ({subject.day}) is null"):
                rows.append((f"{subject.title}: lines with no date, left out", count))
        for subject, total in [(one, total) for one in self.summed for total in one.totals]:
            if (when := blanks_of(self.warehouse, subject, total).unknown_when) and (
                count := self.warehouse.value(f"select count(*) filter ({when}) {self._rows_sql(subject)}")
            ):
                rows.append((f"{total.heading}: lines with no value, which the total lacks", count))
        rows.append(("How it adds up", "Each total is the same by month, over the lines, and by file."))
        return _sheet("About", ["Business", self.context.business.title], rows)

    def _months(self, subject: Subject) -> Sheet:
        month = f"date_trunc('month', ({subject.day or 'null'})::date)::date"
        found = self.warehouse.tuples(
            f"select {month}, {_sums(subject)} {self._rows_sql(subject)} group by 1 order by 1"
        )
        rows = [(first or "No date", *sums) for first, *sums in found]
        headings = ["Month", *(total.heading for total in subject.totals), "Lines"]
        return _sheet(self._named(subject, "by month"), headings, rows, summed_from=1)

    def _balances(self) -> Iterator[Sheet]:
        rows = []
        for subject in self.summed:
            accounts = accounts_of(self.warehouse, subject)
            for account in accounts:
                name = subject.title + (account.name and f": {account.name}") + " (owed)" * account.is_owed
                first = max(account.days[0].day, self.first or date.min)
                last = min(max(one.days[-1].day for one in accounts), self.last or date.max)
                rows += [(month, name, account.unit, *figures) for month, *figures in account.months(first, last)]
        if rows:
            yield _sheet(
                "Balances", ["Month", "Account", "Currency", "Opening", "Money in", "Money out", "Closing"], rows
            )

    def _lines(self, subject: Subject) -> Sheet:
        schema = self.warehouse.schema(subject.table)
        place = {heading: column for heading, column in _PLACE.items() if column in schema}
        columns = {h + " column" * (h in place): sql for h, sql in subject.columns(self.warehouse).items()}
        # An amount in a currency that has no total would show nowhere else.
        columns |= {
            f"{in_words(t.column)} as given": quoted(t.column) for t in subject.totals if t.column and t.is_split
        }
        columns |= place
        order = ", ".join([f"({subject.day or 'null'})::date", *place.values()] if place else ["all"])
        query = f"select {', '.join(columns.values())} {self._rows_sql(subject)} order by {order}"
        name = self._named(subject, "lines" if place else "rows")
        return self._queried(name, list(columns), query, self._rows_sql(subject))

    def _rejected(self) -> Sheet:
        feeds = self.context.business.feeds
        errors = " union all by name ".join(f"from {open_errors_sql(feed)}" for feed in feeds)
        rows_sql = (
            f"from ({errors}) where error_day is null or {self.period.sql('error_day') if self.period else 'true'}"
        )
        query = f"""
            select source_file, source_version, source_sheet, source_line, error_day,
                if(is_left_out, 'left out', 'counts without its bad value'), reason, source_text
            {rows_sql} order by 1, 2, 3, 4"""
        headings = ["File", "Version", "Sheet", "Line", "Day", "In the totals", "Problem", "As written"]
        return self._queried("Rejected", headings, query, " union all ".join(f"from err_{f.suffix}" for f in feeds))

    def _files(self) -> Sheet:
        """The counts of rows are of whole files, and the totals of the period."""
        files = [file for feed in self.context.business.feeds for file in self._files_of(feed)]
        counting = {file["File"]: file for file in reversed(files) if file["Status"] == "loaded"}
        summed: list[str] = []
        for subject in filter(self._has_lines, self.subjects):
            prefix = f"{subject.title}: " if len(self.subjects) > 1 else ""
            headings = [*(total.heading for total in subject.totals), "Lines"]
            own = [heading if heading.startswith(f"{subject.title} ") else prefix + heading for heading in headings]
            summed += own
            by_file = f"select source_file, {_sums(subject)} {self._rows_sql(subject)} group by 1"
            for name, *sums in self.warehouse.tuples(by_file):
                if name not in counting:  # A table of the business's own may name any file.
                    files.append(counting.setdefault(name, {"File": name}))
                counting[name] |= dict(zip(own, sums, strict=True))
        if self.period:
            files = [f for f in files if f.keys() & set(summed) or f.get("Rejected") or f["Status"] in _UNSETTLED]
        headings = [*_FILE_HEADINGS, *_ROW_COUNTS, *summed]
        rows = [tuple(file.get(heading) for heading in headings) for file in files]
        return _sheet("Files", headings, rows, summed_from=len(_FILE_HEADINGS))

    def _files_of(self, feed: Feed) -> list[Row]:
        """The versions of a file that count make one row, which has the proof of those that are in force."""
        valid = "where is_valid" if feed.keeps_invalid else ""
        counts = {
            "Accepted": f"stg_{feed.suffix} {valid}",
            "Rejected": f"{open_errors_sql(feed)} where is_left_out",
            "Replaced or set aside": f"old_{feed.suffix}",
        }
        by_file: dict[str, Row] = defaultdict(partial(dict.fromkeys, counts, 0))
        for heading, source in counts.items():
            for name, count in self.warehouse.tuples(f"select source_file, count(*) from {source} group by 1"):
                by_file[name][heading] = count
        files = self.warehouse.rows(f"""
            select source_file as "File", {literal(feed.folder)} as "Source",
                string_agg(version, ', ' order by version) as "Versions", status as "Status",
                string_agg(distinct proof, ', ' order by proof) filter (speaks) as "Proof",
                string_agg(trim(concat_ws(' ', message, proof_detail)), ' ' order by version) filter (speaks) as "Why",
                sum(rows_read) as "Rows read"
            from (
                select *, is_in_force or not bool_or(is_in_force) over (partition by source_file, status) as speaks
                from (
                    select *, (source_file, version) in (
                        select (source_file, version) from {sheets_of(feed)} where {IS_IN_FORCE}
                    ) as is_in_force
                    from raw_files where feed = {literal(feed.suffix)}
                )
            ) group by source_file, status order by source_file, min(version)""")
        return [file | (by_file[file["File"]] if file["Status"] == "loaded" else {}) for file in files]

    def _queried(self, name: str, headings: list[str], query: str, all_rows_sql: str) -> Sheet:
        """`all_rows_sql` is a short query to offer, if the sheet can't hold them."""
        if (count := self.warehouse.value(f"select count(*) from ({query})")) > XLSX_ROWS:
            raise UsageError(
                f"The sheet {name} would have {count:,} rows, and a sheet holds {XLSX_ROWS:,}. Export a shorter period "
                f"with --from and --to, or write them all to a .csv or .parquet file: "
                f"pipeline query {self.context.name} {shell_argument(all_rows_sql)} -o lines.csv"
            )
        return Sheet(name, headings, Answer(self.warehouse, query).rows())

    def _rows_sql(self, subject: Subject) -> str:
        return f"from {subject.source}" + (f" where {is_in}" if (is_in := self._in_period_sql(subject)) else "")

    def _in_period_sql(self, subject: Subject) -> str:
        """The lines of an order have its day."""
        if self.period and subject.day:
            return self.period.sql(f"({subject.day})::date")
        if self.period and subject.feed and subject.feed.parent:
            parents = f"select (source_file, source_line::bigint) {self._rows_sql(_lines_of(subject.feed.parent))}"
            return f"(source_file, {PARENT_LINE}::bigint) in ({parents})"
        return ""

    def _has_lines(self, subject: Subject) -> bool:
        return "source_line" in (schema := self.warehouse.schema(subject.table)) and "source_file" in schema

    def _named(self, subject: Subject, what: str) -> str:
        return f"{subject.title[:20]} {what}" if len(self.subjects) > 1 else what.capitalize()


def _lines_of(feed: Feed) -> Subject:
    return Subject(in_words(feed.suffix), f"stg_{feed.suffix}", feed.day and quoted(feed.day), [], {}, feed)


def _sums(subject: Subject) -> str:
    return ", ".join([*(f"sum({total.sql})" for total in subject.totals), "count(*)"])


def _sheet(name: str, headings: list[str], rows: Sequence[tuple[Any, ...]], summed_from: int = 0) -> Sheet:
    """With `summed_from`, it ends with the totals of the columns from that position on."""
    sums = [sum(row[at] or 0 for row in rows) for at in range(summed_from, len(headings))] if summed_from else []
    return Sheet(name, headings, rows, ["Total", *[None] * (summed_from - 1), *sums] if sums else [])
