"""The tables in the files that `pipeline new` learns from, sorted into those that belong to one feed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby, permutations, takewhile
from pathlib import Path
from typing import Any

import polars as pl

from pipeline_assets.errors import UsageError
from pipeline_assets.file_names import name_pattern
from pipeline_assets.ingest.discovery import files_under
from pipeline_assets.names import header_key
from pipeline_assets.readers.files import is_readable
from pipeline_assets.readers.forms import STATEMENT
from pipeline_assets.readers.headers import distinct_names
from pipeline_assets.readers.limits import RefusedFile, UnknownEncoding
from pipeline_assets.readers.sheets import ClaimKind, ReadOptions, is_set_aside
from pipeline_assets.readers.totals.labels import claim_kind
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL
from pipeline_assets.readers.units import split_unit
from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.scaffold.interview import Interview
from pipeline_assets.scaffold.months_across import unpivoted
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.table import Table, examine_records, read_tables
from pipeline_assets.scaffold.profile.vocabulary import MONEY_IN, MONEY_OUT

_SUMMARY = re.compile(r"(?i)\b(?:summary|totals?|overview|ytd|annual|year|gesamt|übersicht|resumo|resumen)\b")
_PLAN = re.compile(r"(?i)\b(?:budget|forecast|plan|targets?|template|orçamento|presupuesto)\b")
_SHARED_COLUMNS = 0.7


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    name: str
    """What its copy is called in the feed's folder."""
    tables: list[Table]
    layout: dict[str, Any]
    """The settings that it took to read it."""


@dataclass
class Group:
    """Tables with the same columns, or nearly."""

    members: list[tuple[Sample, Table]] = field(default_factory=list)
    other_names: dict[str, set[str]] = field(default_factory=dict)
    """For a column of the first table, what later ones call it."""

    @property
    def tables(self) -> list[Table]:
        return [table for _, table in self.members]

    @property
    def samples(self) -> list[Sample]:
        return list({sample.path: sample for sample, _ in self.members}.values())

    def columns(self) -> list[Examined]:
        """Each over the records of all the tables, and empty in those that lack it."""
        named: dict[str, str] = {}
        for table in self.tables:
            named = _names(table) | named
        first = _names(self.tables[0])
        keys = [*first, *(key for key in named if key not in first)]
        records = pl.concat([_aligned(table, keys) for table in self.tables], how="diagonal_relaxed")
        columns = examine_records(records, [named[key] for key in keys], self.tables[0].sheet.form)
        # A column with no name and no value is only padding.
        return [c for c in columns if c.kind != "empty" or not re.fullmatch(r"column \d+", c.name) or self.is_bare]

    @property
    def is_bare(self) -> bool:
        return not self.tables[0].sheet.has_header

    def is_in_all(self, column: Examined) -> bool:
        return all(_key(column.name) in _names(table) for table in self.tables)

    def is_merged(self, column: Examined) -> bool:
        return any(list(_names(t))[at] == _key(column.name) for t in self.tables for at in t.sheet.merged_numbers)

    def file_of_each_record(self) -> pl.Series:
        return self._of_each_record(table.file for table in self.tables)

    def sheet_of_each_record(self) -> pl.Series:
        return self._of_each_record(table.sheet.name for table in self.tables)

    def _of_each_record(self, texts: Iterable[str]) -> pl.Series:
        counts = zip(texts, (table.records["problem"].null_count() for table in self.tables), strict=True)
        return pl.concat([pl.repeat(text, count, dtype=pl.String, eager=True) for text, count in counts])

    @property
    def has_several_sheets(self) -> bool:
        """In one of its files."""
        tabs = {(table.file, table.sheet.tab) for table in self.tables}
        return len(tabs) > len(dict(tabs))

    def sheets_setting(self, groups: Sequence["Group"]) -> list[str]:
        """What keeps the feed from the other feeds' sheets. The largest leaves room for sheets to come."""
        paths = {sample.path for sample in self.samples}
        own = {table.sheet.tab for table in self.tables}
        others = {t.sheet.tab for group in groups for s, t in group.members if s.path in paths} - own
        is_largest = next(g for g in groups if paths & {sample.path for sample in g.samples}) is self
        if "" in own | others or not others:  # On a day when its array is empty, another would be taken for it.
            return sorted({table.sheet.array for table in self.tables} - {""})
        return [f"!{name}" for name in sorted(others)] if is_largest and not self.is_bare else sorted(own)


def read_samples(paths: Sequence[Path], options: ReadOptions, interview: Interview) -> list[Sample]:
    samples = [_read(path, name, options, interview) for path, name in _files(paths, interview)]
    if len({sample.name for sample in samples}) < len(samples):
        raise UsageError("Two of the files have the same name. Give the folder that holds them both instead.")
    return samples


def grouped(samples: Sequence[Sample]) -> list[Group]:
    """The group with the most rows comes first."""
    groups: list[Group] = []
    for sample in samples:
        for table in filter(_shows_its_columns, _without_footers(sample.tables)):
            table = next(filter(None, (_renamed(table, group) for group in groups)), table)
            group = next((group for group in groups if _belongs(table, group.tables[0])), None)
            if group is None:
                groups.append(group := Group())
            group.members.append((sample, table))
    return sorted(groups, key=lambda group: -sum(table.rows for table in group.tables))


def _without_footers(tables: Sequence[Table]) -> Iterator[Table]:
    """Below a statement's lines, a table of its opening and closing balances ends what is worth a feed."""
    for _, (first, *below) in groupby(tables, lambda table: table.sheet.tab):
        yield first
        yield from takewhile(lambda table: claim_kind(table.sheet.header) is not ClaimKind.OPENING, below)


def _shows_its_columns(table: Table) -> bool:
    return table.sheet.form == STATEMENT or table.records["problem"].null_count() > 0


def _files(paths: Sequence[Path], interview: Interview) -> Iterator[tuple[Path, str]]:
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            yield path, path.name
            continue
        files = files_under(path)
        # Beside tables, a PDF is likelier a letter, or a print of one of them.
        tables = [f for f in files if is_readable(f.path)] or [f for f in files if f.path.suffix.lower() == ".pdf"]
        for file in files:
            if file in tables:
                yield file.path, file.source_file
            else:
                interview.remark(f"{file.source_file} is not a table, and is left out.")


def _read(path: Path, name: str, options: ReadOptions, interview: Interview) -> Sample:
    layout: dict[str, Any] = {}
    try:
        tables = read_tables(path, options)
    except UnknownEncoding as question:
        if answer := interview.ask(f"{name}: {question.shown} Which is right?", list(question.readings), "--encoding"):
            layout["encoding"] = answer
        options = replace(options, encoding=answer or next(iter(question.readings)))
        tables = read_tables(path, options)
    mends: list[dict[str, Any]] = [{"escape": "\\"}, {"short_lines": True}]
    is_text = all(len(table.sheet.form) == 1 for table in tables)
    for mend in mends if is_text else ():
        if _broken(tables) and _mends(tables, mended := read_tables(path, replace(options, **mend))):
            tables, options, layout = mended, replace(options, **mend), layout | mend
    if is_text and not all(map(_is_a_table, tables)) and options.header_rows is None:
        raise RefusedFile(
            f"{name} can't be read. Its lines don't split into columns, so it is in no format that we know. "
            "Export it as CSV or a workbook. If it is a list of one column, give --header-rows 1."
        )
    return Sample(path, name, [unpivoted(table, interview) for table in tables], layout)


def _is_a_table(table: Table) -> bool:
    """Any text splits into one column. In a list, its values are short, and no gaps line them up."""
    records = table.records
    if len(table.sheet.header) > 1:
        return 2 * _broken([table]) <= records.height
    is_laid_out = records["c0"].cast(pl.String).str.strip_chars().str.contains(r"\s\s|^.{80}|^\W*\w+\s*[:=]")
    is_figures = records["c0"].cast(pl.String).str.contains(r"^\W*\d[\W\d]*$").all()
    return 2 * is_laid_out.sum() <= records.height and (is_figures or ".txt" not in table.file.lower())


def _broken(tables: Sequence[Table]) -> int:
    problem = pl.col("problem")
    return sum(table.records.filter(~is_set_aside(problem), problem != DOUBTFUL_TOTAL).height for table in tables)


def _mends(before: Sequence[Table], after: Sequence[Table]) -> bool:
    """Whether a setting leaves no line broken, and no gap in a column of figures: a line that is cut off has some."""

    def figures(tables: Sequence[Table], with_gaps: bool) -> set[str]:
        columns = (c for t in tables for c in examine_records(t.records, t.sheet.header, t.sheet.form))
        return {c.name for c in columns if (c.is_number or c.is_dated) and c.values.has_nulls() == with_gaps}

    return not _broken(after) and figures(before, with_gaps=False).isdisjoint(figures(after, with_gaps=True))


def _renamed(table: Table, group: Group) -> Table | None:
    """With the group's header, if it is of the same export and one column has another name."""
    first = group.tables[0]
    is_same_export = table.file != first.file and name_pattern(table.file) == name_pattern(first.file)
    if not is_same_export or len(table.sheet.header) != len(first.sheet.header):
        return None
    pairs = zip(distinct_names(first.sheet.header), distinct_names(table.sheet.header), strict=True)
    differing = [(old, new) for old, new in pairs if _key(old) != _key(new)]
    # Another unit or currency is more than another name.
    if len(differing) != 1 or any(split_unit(name)[1] or is_currency(name[-3:]) for name in differing[0]):
        return None
    group.other_names.setdefault(differing[0][0], set()).add(differing[0][1])
    return replace(table, sheet=replace(table.sheet, header=first.sheet.header))


def _belongs(table: Table, first: Table) -> bool:
    ours, theirs = _names(table).keys(), _names(first).keys()
    # A sheet that sums up the others, or foretells them, may well have their header.
    for kind in (_SUMMARY, _PLAN) if table.file == first.file else ():
        if bool(kind.search(table.sheet.tab)) != bool(kind.search(first.sheet.tab)):
            return False
    for one, other in permutations([table.sheet.tab, first.sheet.tab]):
        if re.match(MONEY_IN, one) and re.match(MONEY_OUT, other):
            return False
    if table.file == first.file and table.sheet.tab == first.sheet.tab:
        return ours <= theirs or theirs <= ours  # They are blocks on one sheet, and no setting can tell those apart.
    if not (table.sheet.has_header and first.sheet.has_header):
        return ours == theirs
    # An export may gain or lose columns over time.
    is_other_export = table.file != first.file and len(ours & theirs) > 2 and (ours <= theirs or theirs <= ours)
    return is_other_export or len(ours & theirs) >= _SHARED_COLUMNS * len(ours | theirs)


def _key(name: str) -> str:
    return header_key(name.replace("%", "pct"))


@lru_cache(maxsize=16)
def _names(table: Table) -> dict[str, str]:
    return {_key(name): name for name in distinct_names(table.sheet.header)}


def _aligned(table: Table, keys: list[str]) -> pl.DataFrame:
    """Its cells in the places that the group gives their columns."""
    places = {f"{kind}{at}": f"{kind}{keys.index(key)}" for at, key in enumerate(_names(table)) for kind in "cn"}
    return table.records.rename(places, strict=False)
