"""Telling totals from records: by their label, by the cells that they leave empty, and by adding up."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import SET_ASIDE, TOTALS_ROW, ClaimKind
from pipeline_assets.readers.totals.labels import (
    AROUND_A_NAME,
    LABELS,
    OPENING,
    SUMMARY,
    SURNAME,
    Label,
)
from pipeline_assets.readers.totals.subtotals import (
    LEAST_COLUMNS,
    MOST_ROWS,
    close_every_group,
    rows_counted_twice,
    rows_that_add_up,
)
from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import COMPACT_DATE

REPEATED_HEADER = f"{SET_ASIDE}it repeats the header"
NOTE = f"{SET_ASIDE}it is a heading or a note"
DOUBTFUL_TOTAL = (
    "the line may be a totals row or a record: remove it, or list its label in not_totals under [[layouts]]"
)

_SAMPLE_ROWS = 200
_MOST_RUNS = 100
_ROUNDING = 0.011


def _balances(opening: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Where each run leads from an opening balance, whichever way its signs go. The last column counts its records."""
    return np.vstack([np.c_[opening + sign * runs[:, :-1], runs[:, -1]] for sign in (1, -1)])


def _usual_kind(column: pl.Series) -> str:
    if len(column) and column.str.contains(COMPACT_DATE).all():
        return "date"
    kinds = [kind for cell in column if (kind := kind_of(cell))]
    return max(sorted(set(kinds)), key=kinds.count, default="")


def _rows_after_a_date(column: pl.Series) -> int:
    return next((at for at, cell in enumerate(column.reverse()) if kind_of(cell) == "date"), len(column))


@dataclass(frozen=True)
class _Candidate:
    row: int
    label: Label
    text: str = ""
    is_sparse: bool = True
    """It lacks a cell that records usually have."""
    has_more: bool = False
    """It has a date or a word besides its label, as a record would."""
    is_dated: bool = False

    @property
    def is_opening_balance(self) -> bool:
        return bool(re.search(OPENING, self.text, re.IGNORECASE))


class Table:
    def __init__(self, records: pl.DataFrame, cells: list[str], labels: list[str], is_continued: bool) -> None:
        """`is_continued` if the rows above are in an earlier batch, and so can't be added up."""
        self.records, self.is_continued = records, is_continued
        self.text = records.select(pl.col(cells).str.strip_chars().fill_null(""))
        self.is_label = records.select(pl.col(cells).is_in(labels).fill_null(False)).to_numpy()
        self.is_filled = self.text.select(pl.all() != "").to_numpy()
        plain = self.text.filter(np.asarray(~self.is_label.any(axis=1)))
        sample = plain.gather_every(plain.height // _SAMPLE_ROWS + 1)
        self.kinds = np.array([*map(_usual_kind, sample)])
        self.is_wording = np.isin(self.kinds, ["word", "date"])
        self.has_figures = self.is_filled[:, self.kinds == "number"].any(axis=1)
        ordinary = self.is_filled[self.has_figures & ~self.is_label.any(axis=1)]
        self.has_records = len(ordinary) > 0
        usual = ordinary.mean(axis=0) >= 0.6 if len(ordinary) else np.ones(len(cells), bool)
        self.is_usual = usual & (self.kinds != "number")

    def totals(self) -> dict[int, str]:
        candidates = {int(row): self._labelled(int(row)) for row in np.flatnonzero(self.is_label.any(axis=1))}
        if self.is_wording.any():
            unlabelled = np.flatnonzero(self.has_figures & ~self._described())
            candidates = {int(row): _Candidate(int(row), "none") for row in unlabelled} | candidates
        if not candidates:
            return {}
        known = set(self.records["problem"].str.starts_with(TOTALS_ROW).arg_true())
        found = self._walk(candidates, known)
        # A label that totals one group totals the others too, even where a later edit has left the sum behind.
        proven = {self._look(candidates[row]) for row in found.keys() & candidates.keys() if found[row] == TOTALS_ROW}
        # With a closing balance, the proof shows whether an opening one is what it says.
        is_closed = any(re.fullmatch(rf"(?i)\W*(?:{LABELS['closing']})\W*", one.text) for one in candidates.values())
        for row, candidate in sorted(candidates.items()):
            if is_closed and candidate.is_opening_balance:
                found[row] = TOTALS_ROW
            follows_a_total = (
                candidate.label == "result" and not candidate.has_more and found.get(row - 1) == TOTALS_ROW
            )
            if follows_a_total or (candidate.label in ("certain", "bare") and self._look(candidate) in proven):
                found[row] = TOTALS_ROW
        return found

    def subtotals(self, known: Mapping[int, str], exempt: set[str]) -> dict[int, str]:
        """In a report with no dates and several columns of figures, such as a budget."""
        if "date" in self.kinds or "word" not in self.kinds:
            return {}
        labelled = list(self.kinds).index("word")
        figures = self._figures()[:, int((self.kinds[:labelled] == "number").sum()) :]  # Account numbers come first.
        left_out = {*known, *self.records["problem"].is_not_null().arg_true()}
        rows = rows_that_add_up(figures, left_out) if figures.shape[1] >= LEAST_COLUMNS else set()
        return {row: TOTALS_ROW for row in rows if header_key(self.text[row, labelled]) not in exempt}

    def subtotals_in_the_total(self, known: Mapping[int, str]) -> dict[int, str]:
        """Rows with any label that the table's own last total shows to be subtotals."""
        last = max((row for row, problem in known.items() if problem == TOTALS_ROW), default=0)
        if not last:
            return {}
        left_out = {*known, *self.records["problem"].is_not_null().arg_true()}
        return dict.fromkeys(rows_counted_twice(self._figures()[: last + 1], left_out), TOTALS_ROW)

    def subtotals_of_every_group(self, known: Mapping[int, str]) -> dict[int, str]:
        """Rows that lack a cell which the records have, where every record is in a group that one of them adds up."""
        rows = [row for row in np.flatnonzero(self.has_figures).tolist() if row not in known]
        for column in np.flatnonzero(self.is_wording) if rows else ():
            lacking = {row for row in rows if not self.is_filled[row, column]}
            if len(lacking) > 1 and {rows[0], rows[-1]} & lacking and close_every_group(self._figures(), rows, lacking):
                return dict.fromkeys(lacking, TOTALS_ROW)
        return {}

    def notes(self) -> dict[int, str]:
        """Words alone on a row: where records have a figure, or as a sentence after a gap below them."""
        if not self.has_figures.any():
            return {}
        last, lines = int(np.flatnonzero(self.has_figures)[-1]), self.records["line"].to_numpy()
        found = {}
        for row in map(int, np.flatnonzero(self.is_filled.sum(axis=1) == 1)):
            column = int(self.is_filled[row].argmax())
            text = self.text[row, column]
            is_sentence = len(text.split()) > 3
            if self.records["problem"][row] and not is_sentence:
                continue  # A short line of a word or two may be a record that was cut off.
            is_footer = is_sentence and row > last and lines[row] - lines[last] > row - last
            is_misplaced = column == 0 and self.kinds[0] in ("number", "date") and self.text.width > 1
            if (is_footer or is_misplaced) and kind_of(text) == "word" and re.search(r"[^\W\d_]{3}", text):
                found[row] = NOTE
        return found

    def summary(self) -> dict[int, str]:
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
        for at in (at for at in range(below - 1) if not has_figures[at]):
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

    def _described(self) -> np.ndarray:
        """The rows with a word or a date where records have one. `Week 11` in a column of dates is neither."""
        is_given = self.is_filled.copy()
        for at in np.flatnonzero(self.kinds == "date") if self.text.height <= MOST_ROWS else ():
            is_given[:, at] &= [kind_of(cell) != "word" for cell in self.text.to_series(int(at))]
        return np.asarray(is_given[:, self.is_wording].any(axis=1))

    def _look(self, candidate: _Candidate) -> tuple[str, bytes]:
        return candidate.text, self.is_filled[candidate.row].tobytes()

    def _labelled(self, row: int) -> _Candidate:
        column = int(self.is_label[row].argmax())
        text = self.text[row, column]
        fitting = (kind for kind, words in LABELS.items() if re.fullmatch(rf"(?i)\W*(?:{words})\W*", text))
        label: Label = next(fitting, "named")
        others = self.is_filled[row] & ~self.is_label[row]
        # A total of each currency names it.
        has_more = any(not is_currency(self.text[row, int(at)]) for at in np.flatnonzero(others & self.is_wording))
        is_sparse = bool((self.is_usual & ~self.is_filled[row]).any())
        is_dated = bool((others & (self.kinds == "date")).any())
        # In a complete, dated row, a word in place of a figure is a bad value, such as a moisture of `average`.
        may_be_record = (is_dated and not is_sparse) or (label == "named" and has_more)
        is_misplaced = self.kinds[column] in ("number", "date") and not may_be_record
        return _Candidate(row, "closing" if is_misplaced else label, text, is_sparse, has_more, is_dated)

    def _walk(self, candidates: dict[int, _Candidate], known: set[int]) -> dict[int, str]:
        """Goes down the table with a running sum of its records. A run starts after a gap, a heading or a total."""
        figures = self._figures()
        sums = np.vstack([np.zeros(figures.shape[1] + 1), np.c_[np.nan_to_num(figures), self.has_figures].cumsum(0)])
        lines = self.records["line"].to_numpy()
        breaks = {int(row) for row in np.flatnonzero(~self.has_figures | np.r_[False, np.diff(lines) > 1])}
        headings = {
            header_key(cell)
            for row in self.text.filter(np.asarray(~self.has_figures)).head(1000).rows()
            for cell in row
        }
        openings = [row for row, one in candidates.items() if one.is_opening_balance]
        new_balances = [row for row, one in candidates.items() if one.label == "new"]
        found: dict[int, str] = {}
        left_out, starts = sums[0].copy(), [sums[0]]
        for row in sorted(breaks | known | candidates.keys()):
            so_far = sums[row] - left_out
            if row in known:
                found[row] = TOTALS_ROW
            elif row in candidates:
                runs = so_far - np.array([starts[0], *starts[-_MOST_RUNS:]])
                following = candidates.get(row + 1)
                is_last = row + 1 == len(lines) or row + 1 in breaks or bool(following and not following.is_dated)
                if row in new_balances and openings:
                    opening = max((above for above in openings if above < row), default=openings[0])
                    runs = _balances(np.nan_to_num(figures[opening]), runs)
                    # It may stand first or beside the opening one, too. A statement has only one.
                    is_last |= row + 1 in openings or (len(new_balances) == 1 and (row == 0 or row - 1 in openings))
                if problem := self._problem_of(candidates[row], figures[row], runs, headings, is_last):
                    found[row] = problem
            if row in found:
                left_out += sums[row + 1] - sums[row]
            if row in found or row in breaks:
                starts.append(so_far)
        return found

    def _figures(self) -> np.ndarray:
        columns = [np.empty((self.text.height, 0))]
        for at in np.flatnonzero(self.kinds == "number"):
            text, is_native = self.text.to_series(int(at)), self.records.get_column(f"n{at}", default=None)
            readings = [parse_numbers(text, mark, is_native, negative="DR")["value"] for mark in ".,"]
            columns.append(max(readings, key=lambda values: values.count()).to_numpy()[:, None])
        return np.hstack(columns)

    def _problem_of(
        self, row: _Candidate, figures: np.ndarray, runs: np.ndarray, headings: set[str], is_last: bool
    ) -> str | None:
        given = int((np.nan_to_num(figures) != 0).sum())
        agree = ((np.abs(runs[:, :-1] - figures) < _ROUNDING) & (figures != 0)).sum(axis=1)
        fitting = runs[(agree > 0) & (2 * agree >= given), -1]
        longest = int(fitting.max(initial=0))  # How many records it adds up.
        adds_up = longest > 1 or (longest == 1 and row.is_sparse)
        match row.label:
            case "closing":
                is_total, is_doubtful = True, False
            case "new":
                # A shoe shop is called New Balance.
                is_total, is_doubtful = adds_up or (row.is_sparse and not row.has_more), is_last or row.is_sparse
            case "none":
                is_total, is_doubtful = longest > 1, is_last and self.is_continued
            case "result":
                # A statement's opening balance is no payment, but a ledger may book its own.
                is_doubtful = row.is_opening_balance
                is_total = (row.is_sparse and not row.has_more) or (is_doubtful and np.isnan(figures).any())
            case "certain":
                # A list may be nothing but monthly totals, a payee may be TOTAL 24, and a farmer May Sum.
                is_doubtful = self.has_records
                may_be_a_name = re.search(r"\b\d\d?$", row.text) or (SURNAME.search(row.text) and not row.is_sparse)
                is_total = adds_up or not row.is_dated or (self.has_records and not may_be_a_name)
            case "bare":
                # A filling station is called Total, a till's daily line Total sales, and a farmer Sum.
                is_a_name = bool(SURNAME.fullmatch(row.text)) and not row.is_sparse
                is_total = adds_up or not (row.has_more or is_a_name)
                is_plain = bool(re.fullmatch(r"(?i)\W*totals?\W*", row.text))
                is_doubtful = (is_plain and is_last) or (row.is_sparse and not row.is_dated)
            case "named":
                name = header_key(AROUND_A_NAME.sub("", row.text))
                is_alone = not row.has_more
                is_total = (name in headings and (is_alone or longest > 0)) or (
                    longest > 0 and self._is_group(row, name)
                )
                is_total |= (
                    row.is_sparse and not row.is_dated and (longest > 1 or (is_alone and self._is_group(row, name)))
                )
                is_doubtful = is_alone and longest > 1
                is_total |= is_doubtful and (is_last or agree.max() > 1 or self._has_siblings)
                # With a date or another word it looks like a record, so one column that adds up may be chance.
                is_total |= row.is_sparse and longest > 1 and agree.max() > 1
                is_doubtful |= longest > 1 and (row.is_sparse or (is_last and row.is_dated))
        return TOTALS_ROW if is_total else DOUBTFUL_TOTAL if is_doubtful else None

    def _is_group(self, row: _Candidate, name: str) -> bool:
        """Whether the row above has the name that this one totals. `Colgate Total` under `Colgate` is a product."""
        above = zip(self.text.row(max(row.row - 1, 0)), self.is_label[row.row], strict=True)
        return any(header_key(cell) == name for cell, is_own in above if row.is_sparse or not is_own)

    @property
    def _has_siblings(self) -> bool:
        return int(self.is_label.any(axis=1).sum()) > 1
