"""The profile of a whole file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.file_names import is_clutter
from pipeline_assets.readers.archives import folders_of, members
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.forms import PDF, STATEMENT
from pipeline_assets.readers.headers import distinct_names
from pipeline_assets.readers.limits import RefusedFile, UnknownEncoding
from pipeline_assets.readers.sheets import ReadOptions, Sheet, is_set_aside, record_schema
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL
from pipeline_assets.scaffold.profile.columns import Examined, examine, summary
from pipeline_assets.scaffold.profile.traps import traps
from pipeline_assets.threads import map_ahead
from pipeline_assets.wording import counted, listed

MAX_CELLS = 50_000_000
MAX_GROUPS = 200

Profile = dict[str, Any]


@dataclass(frozen=True)
class ExaminedFile:
    columns: list[Examined]
    rows: int
    remarks: list[str] = field(default_factory=list)
    """What concerns the file, not a column."""


@dataclass(frozen=True, eq=False)
class Table:
    """A sheet with its records in memory, or the first of them if it is large."""

    sheet: Sheet
    records: pl.DataFrame
    rows: int
    file: str
    layout: Mapping[str, Any] = field(default_factory=dict)
    """The settings that give its file this shape."""

    @property
    def place(self) -> str:
        return f"Sheet {self.sheet.name} of {self.file}" if self.sheet.name else self.file

    @property
    def remarks(self) -> Iterator[str]:
        if self.sheet.is_hidden:
            yield f"{self.place} is hidden, and is not read."
            return
        if not self.sheet.has_header and self.rows:
            yield f"{self.place} has no header, so its columns are numbered."
        if above := len(self.sheet.rows_above):
            yield f"{self.place} has {counted(above, 'row')} above its table, not read as records."
        if self.records.height < self.rows:
            yield f"Only the first {self.records.height:,} rows of {self.place} were looked at."
        yield from (f"{self.place}: {warning}" for warning in self.sheet.warnings)
        if self.sheet.struck:
            yield f"{self.place}: Some cells are struck through. They count here, and a run asks whether they should."
        if self.sheet.form in (STATEMENT, PDF):  # Its balances are no news, and a run tells of the rest.
            return
        problem = pl.col("problem")
        for rows, what in [
            (is_set_aside(problem), "set aside as a total or a heading"),
            (problem == DOUBTFUL_TOTAL, "that may be a total or a record"),
            (~is_set_aside(problem) & (problem != DOUBTFUL_TOTAL), "that can't be split into the header's columns"),
        ]:
            if lines := self.records.filter(rows)["line"].to_list():
                yield f"{self.place} has {counted(len(lines), 'line')} {what}: {listed(lines, 5)}."


def read_tables(path: Path, options: ReadOptions) -> list[Table]:
    try:
        inside = members(path) if path.suffix.lower() == ".zip" else []
        names = [member.filename for member in inside if not any(map(is_clutter, folders_of(member)))]
        return [
            _in_memory(sheet, name or path.name)
            for name in names or [""]
            for sheet in _with_pages_as_one(read_sheets(path, options=options, member=name))
        ]
    except UnknownEncoding:
        raise
    except RefusedFile as refusal:
        raise RefusedFile(f"{path.name} can't be read. {refusal}") from None


def _with_pages_as_one(sheets: Iterator[Sheet]) -> Iterator[Sheet]:
    for sheet in sheets:
        if sheet.form == PDF:
            pages = [*sheet.batches, *(batch for page in sheets for batch in page.batches)]
            sheet = replace(sheet, batches=iter(pages), name="")
        yield sheet


def _in_memory(sheet: Sheet, file: str) -> Table:
    batches, rows = [], 0
    for batch in sheet.batches:
        if len(batch) and rows * len(sheet.header) < MAX_CELLS:
            batches.append(_compact(batch))
        rows += len(batch)
    records = pl.concat(batches) if batches else _compact(pl.DataFrame(schema=record_schema(len(sheet.header))))
    return Table(sheet, records, rows, file)


def _compact(records: pl.DataFrame) -> pl.DataFrame:
    """Most columns repeat their texts, so each text is kept once."""
    return records.drop("text").with_columns(pl.col(r"^c\d+$").cast(pl.Categorical))


def examine_file(path: Path, options: ReadOptions) -> ExaminedFile:
    """In a workbook or an archive, the first table with rows, and every other with its header."""
    try:
        tables, remarks = read_tables(path, options), []
    except UnknownEncoding as question:
        tables = read_tables(path, replace(options, encoding=next(iter(question.readings))))
        remarks = [f"{question.shown} It is profiled as the first. Give --encoding for another."]
    first = max(tables, key=lambda table: table.rows > 0, default=None)
    if first is None:
        return ExaminedFile([], 0)
    alike = [table for table in tables if table.sheet.header == first.sheet.header]
    for table in tables:
        is_shown = table.sheet.header == first.sheet.header or table.sheet.is_hidden
        remarks += table.remarks if is_shown else [f"{table.place} has another header, and is not profiled."]
    records = pl.concat([table.records for table in alike], how="diagonal")
    rows = sum(table.rows for table in alike) - records.filter(is_set_aside(pl.col("problem"))).height
    return ExaminedFile(examine_records(records, first.sheet.header, first.sheet.form), rows, remarks)


def examine_records(records: pl.DataFrame, header: Sequence[str], form: str) -> list[Examined]:
    whole = records.filter(pl.col("problem").is_null())
    names = distinct_names(header)

    def one(at: int) -> Examined:
        is_native = whole[f"n{at}"].rechunk().fill_null(False) if f"n{at}" in whole else None
        return examine(names[at], whole[f"c{at}"], is_native, ".,"[form == ";"])

    columns = map_ahead(one, range(len(header)), ahead=2)
    return [column for column, name in zip(columns, header, strict=True) if name.strip() or column.kind != "empty"]


def profile_of(file: ExaminedFile, by: str | None = None) -> Profile:
    findings = [("", remark) for remark in file.remarks] + list(traps(file.columns))
    profile = {
        "rows": file.rows,
        "columns": dict(zip((c.name for c in file.columns), map_ahead(summary, file.columns), strict=True)),
        "findings": [{"column": column, "message": message} for column, message in findings],
    }
    return profile | ({"by": by, "groups": _groups(file, by)} if by else {})


def _groups(file: ExaminedFile, by: str) -> dict[str, Profile]:
    named = {column.name: column for column in file.columns}
    if by not in named:
        raise UsageError(f"The file has no column {by}. {suggest(by, named)}")
    groups = (
        named[by].text.fill_null("").to_frame("group").with_row_index().group_by("group").agg("index").sort("group")
    )
    if groups.height > MAX_GROUPS:
        raise UsageError(
            f"{by} has {groups.height:,} values, and --by takes at most {MAX_GROUPS}. Choose another column."
        )
    return {
        name: profile_of(ExaminedFile([column.rows(rows) for column in file.columns], len(rows)))
        for name, rows in zip(groups["group"], groups["index"], strict=True)
    }
