"""Setting aside the rows of a batch that are no records. Most batches show at a glance that they have none."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import HEADER_SEARCH_ROWS, RULE, kind_of
from pipeline_assets.readers.limits import NO_RESULT
from pipeline_assets.readers.sheets import GRID, SET_ASIDE, TOTALS_ROW, Sheet, cell_names
from pipeline_assets.readers.totals.disguised import rows_like_a_total
from pipeline_assets.readers.totals.glances import (
    has_gaps,
    is_patchy,
    labels_in,
    may_hold_a_label,
    may_mark_a_split,
    starts_with_groups,
)
from pipeline_assets.readers.totals.labels import claim_kind
from pipeline_assets.readers.totals.splits import split_rows
from pipeline_assets.readers.totals.statement_rows import statement_rows
from pipeline_assets.readers.totals.subtotals import LEAST_COLUMNS, MOST_ROWS
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL, NOTE, Table
from pipeline_assets.readers.totals.totals_rows import TotalsRows

_END_ROWS = 20
_RULE = re.compile(RULE)


def batches_with_totals_set_aside(sheet: Sheet, not_totals: Sequence[str]) -> Iterator[pl.DataFrame]:
    """A batch may end inside a group, which then goes on to the next whole."""
    carried = list[pl.DataFrame]()
    following = next(batches := iter(sheet.batches), None)
    while following is not None:
        batch, following = pl.concat([*carried, following]) if carried else following, next(batches, None)
        marked = with_totals_set_aside(batch, sheet, not_totals)
        end = len(marked) if following is None or sheet.form == "json" else _end_of_whole_groups(marked)
        carried = [batch[end:]] if end < len(batch) else []
        yield marked[:end] if carried else marked


def _end_of_whole_groups(marked: pl.DataFrame) -> int:
    """After the last row that is set aside or, where such rows stand above their groups, before it."""
    if not marked["problem"].count() or not len(aside := marked["problem"].str.starts_with(SET_ASIDE).arg_true()):
        return len(marked)
    end = int(aside[-1] + (aside[0] > 0))
    return end if 0 < end >= len(marked) - MOST_ROWS else len(marked)


def with_totals_set_aside(batch: pl.DataFrame, sheet: Sheet, not_totals: Sequence[str] = ()) -> pl.DataFrame:
    """Gives each totals row, note and repeat of the header the `problem` that sets it aside."""
    batch = _without_rules(batch, sheet)
    for marked in (_marked, _marked_by_arithmetic, _marked_as_doubtful) if len(batch) else ():
        batch = marked(batch, sheet, not_totals)
    if not batch["problem"].count() or not len(totals := batch["problem"].eq(TOTALS_ROW).arg_true()):
        return batch
    rows = batch[totals].select(cell_names(len(sheet.header))).fill_null("").rows()
    kinds = [claim_kind([cell for cell in row if cell != NO_RESULT and _is_worded(cell)]).value for row in rows]
    return batch.with_columns(batch["problem"].scatter(totals, kinds))


def _without_rules(batch: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """Lines of dashes or stars. Only the first and last rows are searched, which spares a long file."""
    cells = cell_names(len(sheet.header))
    if sheet.form == "json" or len(cells) < 2:
        return batch
    first = batch[cells[0]]
    if not any(map(_RULE.match, filter(None, first.head(_END_ROWS).to_list() + first.tail(_END_ROWS).to_list()))):
        return batch
    texts = pl.col(cells).cast(pl.String).fill_null("")
    is_rule = batch.select(pl.all_horizontal(texts.str.contains(RULE) | (texts == ""))).to_series() & (first != "")
    return batch.with_columns(batch["problem"].scatter(is_rule.arg_true(), NOTE))


def _texts(batch: pl.DataFrame, row: int, cells: Sequence[str]) -> list[str]:
    values = batch.row(row, named=True)
    return [values[cell] or "" for cell in cells]


def _is_worded(cell: str) -> bool:
    return kind_of(cell) == "word" or bool(re.search(r"[^\W\d_]{4}", cell))


def _marked(batch: pl.DataFrame, sheet: Sheet, not_totals: Sequence[str]) -> pl.DataFrame:
    cells = cell_names(len(sheet.header))
    if not len(batch) or not cells:
        return batch
    worded = [cell for cell in cells if may_hold_a_label(batch[cell])]
    is_gappy = sheet.form != "json" and has_gaps(batch, cells, is_worded=bool(worded))
    top, bottom = (_texts(batch, row, cells) for row in (0, -1))
    first, ends = [*map(kind_of, top)], zip(top, bottom, strict=True)
    is_small = len(batch) <= MOST_ROWS and sheet.form != "json"
    may_be_grouped = is_small and any("" in own and kind_of(max(own)) in ("word", "date") for own in ends)
    if is_small and first[0] == "date":  # A subtotal may have its label among the dates.
        may_be_grouped |= "word" in map(kind_of, batch[cells[0]].drop_nulls().unique())
    may_be_grouped = may_be_grouped or (sheet.form != "json" and starts_with_groups(batch, cells))
    if not (worded or is_gappy or may_be_grouped):
        return batch
    exempt = set(map(header_key, not_totals))
    names = set() if sheet.form == "json" else set(filter(None, sheet.header))
    labels, has_header = labels_in([batch[cell] for cell in worded], names)
    labels = [text for text in labels if header_key(text) not in exempt]
    is_report = is_small and "date" not in first and len(cells) > LEAST_COLUMNS
    if not (labels or is_gappy or has_header or is_report or may_be_grouped):
        return batch
    table = Table(batch, cells, labels, is_continued=sheet.form != GRID and batch["line"][0] > HEADER_SEARCH_ROWS + 1)
    problems = TotalsRows(table).problems()
    if sheet.form != "json":
        repeats = table.repeats(sheet.header)
        problems = table.notes() | problems | repeats | table.summary(repeats)
    problems = table.subtotals(problems, exempt) | problems if is_report else problems
    if is_small:
        problems = table.subtotals_in_the_total(problems) | problems
    if is_small or may_be_grouped:
        problems = table.subtotals_of_groups(problems) | problems
    if not problems:
        return batch
    return batch.with_columns(batch["problem"].scatter(list(problems), list(problems.values())))


def _marked_by_arithmetic(batch: pl.DataFrame, sheet: Sheet, not_totals: Sequence[str]) -> pl.DataFrame:
    """Among dated rows, those that no word of ours gives away."""
    cells = cell_names(len(sheet.header))
    if sheet.form == "json" or len(batch) < 3:
        return batch
    if "date" not in (first := dict(zip(cells, map(kind_of, _texts(batch, 0, cells)), strict=True))).values():
        return batch
    words = [cell for cell in cells if first[cell] in ("word", "")]
    problems = {} if batch["problem"].count() else statement_rows(batch, cells, words)
    is_gappy = any(is_patchy(batch[cell]) for cell in cells if first[cell] != "number")
    if is_gappy or any(may_mark_a_split(batch[cell]) for cell in words):
        problems = split_rows(batch, cells) | problems
    return _with_problems(batch, problems, words, not_totals)


def _marked_as_doubtful(batch: pl.DataFrame, sheet: Sheet, not_totals: Sequence[str]) -> pl.DataFrame:
    """Among the records below the last total, which no claim covers."""
    if sheet.form == "json" or len(batch) > MOST_ROWS:
        return batch
    cells, records = cell_names(len(sheet.header)), batch
    rows: Sequence[int] = range(len(batch))
    if batch["problem"].count():
        is_total = batch["problem"].str.starts_with(TOTALS_ROW) | (batch["problem"] == DOUBTFUL_TOTAL)
        is_below = ~is_total.fill_null(False).cum_max(reverse=True)
        records = batch[rows := (is_below & batch["problem"].is_null()).arg_true().to_list()]
    doubtful = {rows[row]: DOUBTFUL_TOTAL for row in rows_like_a_total(records, cells)}
    return _with_problems(batch, doubtful, cells, not_totals)


def _with_problems(
    batch: pl.DataFrame, problems: dict[int, str], labels: Sequence[str], not_totals: Sequence[str]
) -> pl.DataFrame:
    exempt = set(map(header_key, not_totals))
    rows = [row for row in problems if exempt.isdisjoint(header_key(batch[cell][row] or "") for cell in labels)]
    return batch.with_columns(batch["problem"].scatter(rows, [problems[row] for row in rows])) if rows else batch
