"""The profile of a whole file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.reporting.profile.columns import Examined, examine, summary
from pipeline_assets.reporting.profile.traps import traps
from pipeline_assets.threads import map_ahead
from pipeline_assets.wording import counted, listed

MAX_CELLS = 50_000_000
MAX_GROUPS = 200

Profile = dict[str, Any]


@dataclass(frozen=True)
class ExaminedFile:
    columns: list[Examined]
    rows: int
    remarks: list[str]
    """What concerns the file, not a column."""


def examine_file(path: Path) -> ExaminedFile:
    """In a workbook, the first sheet with rows, and every other with its header."""
    header: tuple[str, ...] = ()
    form, remarks, batches, rows = "", [], [], 0
    try:
        for sheet in read_sheets(path):
            if rows and sheet.header != header:
                remarks.append(f"Sheet {sheet.name} has another header, and is not profiled.")
                continue
            header, form = sheet.header, sheet.form
            for batch in sheet.batches:
                if len(batch) and rows * len(header) < MAX_CELLS:
                    batches.append(pl.DataFrame(batch))
                rows += len(batch)
    except RefusedFile as refusal:
        raise RefusedFile(f"{path.name} can't be read. {refusal}") from None
    if not batches:
        empty = pl.Series(dtype=pl.String)
        return ExaminedFile([Examined(name, "empty", empty, empty) for name in header if name], 0, remarks)
    records = pl.concat(batches)
    if records.height < rows:
        remarks.append(f"Its columns are profiled over the first {records.height:,} rows.")
    if broken := records.filter(pl.col("problem").is_not_null())["line"].to_list():
        remarks.append(f"{counted(len(broken), 'line')} can't be split into the header's columns: {listed(broken, 5)}.")
    return ExaminedFile(examine_records(records, header, form), rows, remarks)


def examine_records(records: pl.DataFrame, header: Sequence[str], form: str) -> list[Examined]:
    whole = records.filter(pl.col("problem").is_null()).rechunk()
    names = [" ".join(name.split()) or f"column {position + 1}" for position, name in enumerate(header)]
    names = [name if name not in names[:at] else f"{name} (column {at + 1})" for at, name in enumerate(names)]

    def one(at: int) -> Examined:
        return examine(names[at], whole[f"c{at}"], whole.get_column(f"n{at}", default=None), ".,"[form == ";"])

    columns = map_ahead(one, range(len(header)), ahead=2)
    return [column for column, name in zip(columns, header, strict=True) if name.strip() or column.kind != "empty"]


def profile_of(file: ExaminedFile, by: str | None = None) -> Profile:
    findings = [("", remark) for remark in file.remarks] + list(traps(file.columns))
    profile = {
        "rows": file.rows,
        "columns": dict(zip((c.name for c in file.columns), map_ahead(summary, file.columns, ahead=2), strict=True)),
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
        name: profile_of(ExaminedFile([column.rows(rows) for column in file.columns], len(rows), []))
        for name, rows in zip(groups["group"], groups["index"], strict=True)
    }
