"""A sheet with a column for each month. Each cell becomes a record, so that next month's column counts too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from pipeline_assets.months import MONTH, MONTHS, month_start
from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import distinct_names
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.roles import is_code, why_not_summed
from pipeline_assets.scaffold.profile.table import Table, examine_records
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.wording import listed

DAY, AMOUNT = "date", "amount"
_ENGLISH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_CENT, _RECENT_YEARS = 0.01, 5
_ONLY_YEAR = "^(?!(?:.*20[0-9]{2}){2}).*(?P<year>20[0-9]{2})"
_PATTERNS = [
    f"(?P<{DAY}>{month}{year})[.]?" for month in (_ENGLISH, f"(?:{MONTH})") for year in ("", "[-.,'/ ]*[0-9]{2,4}")
] + [f"(?P<{DAY}>[0-9]{{4}}[-/.][0-9]{{2}}|[0-9]{{2}}[-/.][0-9]{{4}})(?:-01)?"]


def unpivoted(table: Table, interview: Interview) -> Table:
    """As a run will read it. A table of any other shape, or whose flags take it as it is, stays as it is."""
    flags, header = interview.flags, [" ".join(name.split()) for name in table.sheet.header]
    if flags.sums or flags.day or (flags.key and DAY not in ",".join(flags.key).split(",")):
        return table
    year, layout = _year_of(table)
    written = {at: re.sub(r"^(\d{4}-\d\d)-01$", r"\1", name) for at, name in enumerate(header)}
    months = {at: month for at, text in written.items() if (month := month_start(text, year))}
    is_bare = not all(month_start(written[at]) for at in months)
    others = [name for at, name in enumerate(header) if at not in months]
    if (
        not _follow_each_other([*months.values()], from_january=is_bare)  # Later, bare months may span two years.
        or any(_may_be_a_day(written[at], month, year) for at, month in months.items() if not is_bare)
        or any(header_key(name) in (DAY, AMOUNT) or _is_part_of_a_month(name) for name in others)
        or _holds_levels(table)
    ):
        return table
    for pattern in _PATTERNS:
        if months.keys() == {at for at, name in enumerate(header) if re.fullmatch(pattern, name, re.IGNORECASE)}:
            return _melted(table, months, {"unpivot": {AMOUNT: pattern}} | (layout if is_bare else {}), interview)
    return table


def _year_of(table: Table) -> tuple[int | None, dict[str, str]]:
    """The only one in its sheet's name or else its file's, and the setting that reads it."""
    for setting, name in (("from_sheet", table.sheet.name), ("from_name", PurePosixPath(table.file).name)):
        if len(numbers := re.findall(r"\d+", name)) == 1 and re.fullmatch(_ONLY_YEAR, numbers[0]):
            return int(numbers[0]), {setting: _ONLY_YEAR}
    return None, {}


def _may_be_a_day(header: str, month: date, named_year: int | None) -> bool:
    """`Jan 15` is of 2015 only if that is about now, or about the year in its name."""
    distance = abs(month.year - (named_year or date.today().year))
    return str(month.year) not in header and distance > (1 if named_year else _RECENT_YEARS)


def _is_part_of_a_month(header: str) -> bool:
    return bool(re.search(r"\d", header)) and not MONTHS.keys().isdisjoint(words_of(header))


def _holds_levels(table: Table) -> bool:
    """Balances and stock don't add up over the months."""
    titles = (" ".join(cells) for _, cells in table.sheet.rows_above)
    names = (PurePosixPath(table.file).stem, table.sheet.name, *titles)
    return any(is_about(re.sub(r"s\b", "", name), Topic.BALANCE, Topic.STOCK) for name in names)


def _follow_each_other(months: Sequence[date], from_january: bool) -> bool:
    """`Mar 24` beside `Mar 25` may be two days, and does not."""
    steps = {12 * (later.year - earlier.year) + later.month - earlier.month for earlier, later in pairwise(months)}
    return steps in ({1}, {-1}) and (min(months).month == 1 or not from_january)


def _melted(table: Table, months: dict[int, date], layout: dict[str, Any], interview: Interview) -> Table:
    sheet, names = table.sheet, distinct_names(table.sheet.header)
    columns = {column.name: column for column in examine_records(table.records, sheet.header, sheet.form)}
    cells = [columns[names[at]] for at in months]
    if not all(column.is_number or column.kind == "empty" for column in cells):
        return table
    row_sums = sum(column.values.fill_null(0) for column in cells if column.is_number)
    amounts = [name for name, column in columns.items() if _is_an_amount(column, row_sums)]
    left_out = [name for at, name in enumerate(names) if at and at not in months and name in amounts]
    kept = [at for at, name in enumerate(names) if at not in months and name not in left_out]
    records = pl.concat([_of_month(table.records, kept, at, month) for at, month in months.items()], how="diagonal")
    has_amount = pl.col("problem").is_null() & (pl.col(f"c{len(kept) + 1}").cast(pl.String).str.strip_chars() != "")
    # A total or a heading stays once, since it may tell what its rows are.
    records = records.filter(has_amount | (pl.col("line").is_first_distinct() & ~has_amount.any().over("line")))
    interview.remark(
        f"{table.place} has months across. Each of their cells is a record, with a {DAY} and an {AMOUNT}."
        + f" Not read, since they would count once for each month: {listed(left_out)}." * bool(left_out)
    )
    header = (*(sheet.header[at] for at in kept), DAY, AMOUNT)
    shaped = replace(sheet, header=header, merged_numbers={})
    return Table(shaped, records.sort("line", maintain_order=True), records.height, table.file, layout)


def _is_an_amount(column: Examined, row_sums: "pl.Series | int") -> bool:
    if not column.is_number:
        return False
    return not (is_code(column) or why_not_summed(column)) or ((column.values - row_sums).abs() < _CENT).all()


def _of_month(records: pl.DataFrame, kept: Sequence[int], position: int, month: date) -> pl.DataFrame:
    places = {old: new for new, old in enumerate(kept)} | {position: len(kept) + 1}
    names = {f"{kind}{old}": f"{kind}{new}" for old, new in places.items() for kind in "cn"}
    cells = (pl.col(old).alias(new) for old, new in names.items() if old in records)
    return records.select("line", "problem", *cells, pl.lit(str(month), pl.Categorical).alias(f"c{len(kept)}"))
