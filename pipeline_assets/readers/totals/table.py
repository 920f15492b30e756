"""A batch as a table: the kind of each column, and its notes, repeated headers and unlabelled subtotals."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial

import numpy as np
import polars as pl

from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import SET_ASIDE, TOTALS_ROW, ClaimKind
from pipeline_assets.readers.totals.cents import FEWEST_STEPS, steps_in
from pipeline_assets.readers.totals.labels import (
    SUMMARY,
)
from pipeline_assets.readers.totals.subtotals import (
    LEAST_COLUMNS,
    groups_of,
    rows_counted_twice,
    rows_that_add_up,
)
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import COMPACT_DATE

REPEATED_HEADER = f"{SET_ASIDE}it repeats the header"
NOTE = f"{SET_ASIDE}it is a heading or a note"
DOUBTFUL_TOTAL = (
    "the line may be a totals row or a record: remove it, or list its label in not_totals under [[layouts]]"
)
_LONGEST_ITEM = 8
"""In words."""
_SAMPLE_ROWS = 200
_DECIMAL_COMMA = re.compile(r",\d\d?$")


def _usual_kind(column: pl.Series) -> str:
    if (cells := column.to_list()) and all(re.search(COMPACT_DATE, cell) for cell in cells):
        return "date"
    kinds = [kind for cell in cells if (kind := kind_of(cell))]
    return max(sorted(set(kinds)), key=kinds.count, default="")


def _rows_after_a_date(column: pl.Series) -> int:
    return next((at for at, cell in enumerate(column.reverse()) if kind_of(cell) == "date"), len(column))


class Table:
    def __init__(self, records: pl.DataFrame, cells: list[str], labels: list[str], is_continued: bool) -> None:
        """`is_continued` if the rows above are in an earlier batch, and so can't be added up."""
        self.records, self.is_continued = records, is_continued
        self.text = records.select(pl.col(cells).str.strip_chars().fill_null(""))
        self.is_label = records.select(pl.col(cells).is_in(labels).fill_null(False)).to_numpy()
        self.is_filled = self.text.select(~pl.all().is_in(["", "--"])).to_numpy()
        plain = self.text.filter(np.asarray(~self.is_label.any(axis=1)))
        sample = plain.gather_every(plain.height // _SAMPLE_ROWS + 1)
        self.kinds = np.array([*map(_usual_kind, sample)])
        self.is_wording = np.isin(self.kinds, ["word", "date"])
        self.has_figures = self.is_filled[:, self.kinds == "number"].any(axis=1)
        ordinary = self.is_filled[self.has_figures & ~self.is_label.any(axis=1)]
        self.has_records = len(ordinary) > 0
        usual = ordinary.mean(axis=0) >= 0.6 if len(ordinary) else np.ones(len(cells), bool)
        self.is_usual = usual & (self.kinds != "number")

    @cached_property
    def follows_a_gap(self) -> np.ndarray:
        """Whether a blank line stands above each row. A quoted line break is none."""
        ends = self.records["line"] + self.records["text"].str.count_matches("\n", literal=True).fill_null(0)
        return (self.records["line"] > ends.shift() + 1).fill_null(False).to_numpy()

    def subtotals(self, known: Mapping[int, str], exempt: set[str]) -> dict[int, str]:
        """In a report with no dates and several columns of figures, such as a budget."""
        if "date" in self.kinds or "word" not in self.kinds:
            return {}
        labelled = list(self.kinds).index("word")
        figures = self.figures[:, int((self.kinds[:labelled] == "number").sum()) :]  # Account numbers come first.
        left_out = {*known, *self.records["problem"].is_not_null().arg_true()}
        rows = rows_that_add_up(figures, left_out) if figures.shape[1] >= LEAST_COLUMNS else set()
        return {row: TOTALS_ROW for row in rows if header_key(self.text[row, labelled]) not in exempt}

    def subtotals_in_the_total(self, known: Mapping[int, str]) -> dict[int, str]:
        """Rows with any label that the table's own last total shows to be subtotals."""
        last = max((row for row, problem in known.items() if problem == TOTALS_ROW), default=0)
        if not last:
            return {}
        left_out = {*known, *self.records["problem"].is_not_null().arg_true()}
        return dict.fromkeys(rows_counted_twice(self.figures[: last + 1], left_out), TOTALS_ROW)

    def subtotals_of_groups(self, known: Mapping[int, str]) -> dict[int, str]:
        """Rows that lack a cell which the records have, and add up a group each.

        They must leave no record over, unless most of them add up several. The rest are then for the proof to judge.
        """
        totals = {row for row, problem in known.items() if problem == TOTALS_ROW}
        rows = [row for row in np.flatnonzero(self.has_figures).tolist() if row not in known or row in totals]
        for column in np.flatnonzero(self.is_wording) if rows else ():
            lacking = set(np.flatnonzero(~self.is_filled[:, column] & ~self.is_label.any(axis=1)).tolist()) & {*rows}
            for order in (rows, rows[::-1]) if len(lacking) > 1 and lacking - totals else ():
                closing, stale, loose = groups_of(self.figures, order, lacking, totals)
                long = sum(closing.get(row, 0) > 1 for row in lacking)
                last = next(row for row in reversed(order) if row in lacking or row not in totals)
                is_whole = long and last in lacking <= closing.keys()
                if is_whole or (long > 1 and 2 * long > len(lacking)):
                    figures = np.round(100 * np.nan_to_num(self.figures[rows[:_SAMPLE_ROWS]])).flat
                    problem = TOTALS_ROW if is_whole or steps_in(map(int, figures)) >= FEWEST_STEPS else DOUBTFUL_TOTAL
                    return dict.fromkeys(loose, DOUBTFUL_TOTAL) | dict.fromkeys([*closing, *stale], problem)
        return {}

    def notes(self) -> dict[int, str]:
        """Words alone on a row: where records have a figure or nothing, or as a sentence below them."""
        if not self.has_figures.any():
            return {}
        last = int(np.flatnonzero(self.has_figures)[-1])
        is_unused = self.has_records and not self.is_filled[self.has_figures & ~self.is_label.any(axis=1), 0].any()
        takes_no_words = is_unused or self.kinds[0] in ("number", "date")
        found = {}
        for row in map(int, np.flatnonzero(self.is_filled.sum(axis=1) == 1)):
            column = int(self.is_filled[row].argmax())
            text = self.text[row, column]
            is_sentence = len(text.split()) > 3
            if self.records["problem"][row] and not is_sentence:
                continue  # A short line of a word or two may be a record that was cut off.
            is_long = row > last and len(text.split()) > _LONGEST_ITEM
            is_footer = is_long or (is_sentence and self.follows_a_gap[last + 1 : row + 1].any())
            is_misplaced = column == 0 and takes_no_words and self.text.width > 1
            if (is_footer or is_misplaced) and kind_of(text) == "word" and re.search(r"[^\W\d_]{3}", text):
                found[row] = NOTE
        return found

    def summary(self, repeats: Collection[int]) -> dict[int, str]:
        """Below the last dated row, a statement may sum itself up: a header of its own over one row of figures."""
        dates = (self.text.to_series(int(at)).tail(_SAMPLE_ROWS) for at in np.flatnonzero(self.kinds == "date"))
        below = min((_rows_after_a_date(column) for column in dates), default=0)
        if not 1 < below < _SAMPLE_ROWS:
            return {}
        rows, first = self.text.tail(below).rows(), self.text.height - below
        kinds = [np.array(list(map(kind_of, row))) for row in rows]
        has_figures = [*("number" in own for own in kinds), False]
        found: dict[int, str] = {}
        is_announced = False
        for at in (at for at in range(below - 1) if not has_figures[at] and first + at not in repeats):
            is_announced |= bool(re.search(SUMMARY, " ".join(rows[at])))
            words, figures = kinds[at] == "word", kinds[at + 1] == "number"
            is_header = (words & (self.kinds == "number")).any() and words[figures].all()
            # Several rows of figures may be records of another kind.
            if is_announced and is_header and has_figures[at + 1] and not has_figures[at + 2]:
                found |= {first + at: NOTE, first + at + 1: ClaimKind.SUMMARY.value}
        return found

    def repeats(self, header: Sequence[str]) -> dict[int, str]:
        """Under each category of a budget, the names of the figures may come again beside another first word."""
        same = self.text.select(
            pl.col(cell) == name.strip() for cell, name in zip(self.text.columns, header, strict=True)
        )
        compared = np.isin(self.kinds, ["number", "date"]) & np.array([kind_of(name) != "number" for name in header])
        compared = compared & np.array(list(map(bool, header))) if compared.any() else np.ones(len(header), bool)
        is_repeat = same.to_numpy()[:, compared].all(axis=1) & (len(header) > 1 and compared.any())
        return dict.fromkeys(map(int, np.flatnonzero(is_repeat)), REPEATED_HEADER)

    @cached_property
    def figures(self) -> np.ndarray:
        """Each column of numbers, with the decimal mark under which more of it can be read."""
        columns = [np.empty((self.text.height, 0))]
        for at in np.flatnonzero(self.kinds == "number"):
            text, is_native = self.text.to_series(int(at)), self.records.get_column(f"n{at}", default=None)
            marks = ",." if any(_DECIMAL_COMMA.search(cell) for cell in text.head(3)) else ".,"
            values, other = (partial(parse_numbers, text, mark, is_native, negative="DR") for mark in marks)
            readings = [first := values(), *([other()] if first["is_bad"].any() else [])]
            columns.append(max((one["value"] for one in readings), key=pl.Series.count).to_numpy()[:, None])
        return np.hstack(columns)
