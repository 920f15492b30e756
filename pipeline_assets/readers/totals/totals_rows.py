"""Telling totals from records: by their label, by the cells that they leave empty, and by adding up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import TOTALS_ROW
from pipeline_assets.readers.totals.labels import (
    AROUND_A_NAME,
    LABELS,
    OPENING,
    SURNAME,
    Label,
)
from pipeline_assets.readers.totals.subtotals import (
    MOST_ROWS,
)
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL, Table
from pipeline_assets.readers.values.currencies import is_currency

_MOST_RUNS = 100
_ROUNDING = 0.011
_WITH_A_COLON = re.compile(r"(?i)total: ")
_PLURAL = re.compile(r"(?i)\btotals\W*$")
"""No product or payee is called so."""


def _balances(opening: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Where each run leads from an opening balance, whichever way its signs go. The last column counts its records."""
    return np.vstack([np.c_[opening + sign * runs[:, :-1], runs[:, -1]] for sign in (1, -1)])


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


class TotalsRows:
    def __init__(self, table: Table) -> None:
        self.table = table

    def problems(self) -> dict[int, str]:
        candidates = {int(row): self._labelled(int(row)) for row in np.flatnonzero(self.table.is_label.any(axis=1))}
        if self.table.is_wording.any():
            unlabelled = np.flatnonzero(self.table.has_figures & ~self._described())
            candidates = {int(row): _Candidate(int(row), "none") for row in unlabelled} | candidates
        if not candidates:
            return {}
        known = set(self.table.records["problem"].str.starts_with(TOTALS_ROW).arg_true())
        found = self._walk(candidates, known)
        # A label that totals one group totals the others too, even where a later edit has left the sum behind.
        proven = {self._look(candidates[row]) for row in found.keys() & candidates.keys() if found[row] == TOTALS_ROW}
        # With a closing balance, the proof shows whether an opening one is what it says.
        is_closed = any(re.fullmatch(rf"(?i)\W*(?:{LABELS['closing']})\W*", one.text) for one in candidates.values())
        footer = self._footer(candidates)
        for row, candidate in sorted(candidates.items()):
            if is_closed and candidate.is_opening_balance:
                found[row] = TOTALS_ROW
            follows_a_total = (
                candidate.label == "result" and not candidate.has_more and found.get(row - 1) == TOTALS_ROW
            )
            if candidate.label == "named" and candidate.is_sparse and row >= footer and row not in found:
                # The total of one currency adds up no run of rows.
                found[row] = TOTALS_ROW if any(map(is_currency, self.table.text.row(row))) else DOUBTFUL_TOTAL
            if follows_a_total or (candidate.label in ("certain", "bare") and self._look(candidate) in proven):
                found[row] = TOTALS_ROW
            if row not in found and not candidate.is_dated and _PLURAL.search(candidate.text):
                found = dict.fromkeys(self._block_from(row), DOUBTFUL_TOTAL) | found
        return found

    def _block_from(self, first: int) -> Iterator[int]:
        """A label that is written once, beside several rows of figures: those below are empty up to its column."""
        table, width = self.table, int(self.table.is_label[first].argmax()) + 1
        yield first
        for row in range(first + 1, table.text.height):
            is_own = table.is_filled[row, table.kinds == "date"].any() or table.is_filled[row, :width].any()
            if is_own or table.follows_a_gap[row] or not table.is_filled[row, table.kinds == "number"].any():
                return
            yield row

    def _footer(self, candidates: dict[int, _Candidate]) -> int:
        """The first of the labelled rows that end the table, if its only blank line sets them apart."""
        gaps, end = np.flatnonzero(self.table.follows_a_gap), self.table.text.height
        return int(gaps[0]) if len(gaps) == 1 and all(row in candidates for row in range(gaps[0], end)) else end

    def _described(self) -> np.ndarray:
        """The rows with a word or a date where records have one. `Week 11` in a column of dates is neither."""
        is_given = self.table.is_filled.copy()
        for at in np.flatnonzero(self.table.kinds == "date") if self.table.text.height <= MOST_ROWS else ():
            is_given[:, at] &= [kind_of(cell) != "word" for cell in self.table.text.to_series(int(at))]
        return np.asarray(is_given[:, self.table.is_wording].any(axis=1))

    def _look(self, candidate: _Candidate) -> tuple[str, bytes]:
        return candidate.text, self.table.is_filled[candidate.row].tobytes()

    def _labelled(self, row: int) -> _Candidate:
        column = int(self.table.is_label[row].argmax())
        text = self.table.text[row, column]
        fitting = (kind for kind, words in LABELS.items() if re.fullmatch(rf"(?i)\W*(?:{words})\W*", text))
        label: Label = next(fitting, "named")
        others = self.table.is_filled[row] & ~self.table.is_label[row]
        # A total of each currency names it.
        has_more = any(
            not is_currency(self.table.text[row, int(at)]) for at in np.flatnonzero(others & self.table.is_wording)
        )
        is_sparse = bool((self.table.is_usual & ~self.table.is_filled[row]).any())
        is_dated = bool((others & (self.table.kinds == "date")).any())
        # In a complete, dated row, a word in place of a figure is a bad value, such as a moisture of `average`.
        may_be_record = (is_dated and not is_sparse) or (label == "named" and has_more)
        is_misplaced = self.table.kinds[column] in ("number", "date") and not may_be_record
        return _Candidate(row, "closing" if is_misplaced else label, text, is_sparse, has_more, is_dated)

    def _walk(self, candidates: dict[int, _Candidate], known: set[int]) -> dict[int, str]:
        """Goes down the table with a running sum of its records. A run starts after a gap, a heading or a total."""
        figures = self.table.figures
        sums = np.vstack(
            [np.zeros(figures.shape[1] + 1), np.c_[np.nan_to_num(figures), self.table.has_figures].cumsum(0)]
        )
        breaks = {int(row) for row in np.flatnonzero(~self.table.has_figures | self.table.follows_a_gap)}
        headings = {
            header_key(cell)
            for row in self.table.text.filter(np.asarray(~self.table.has_figures)).head(1000).rows()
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
                is_last = row + 1 == len(figures) or row + 1 in breaks or bool(following and not following.is_dated)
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
                is_total, is_doubtful = longest > 1, is_last and self.table.is_continued
            case "result":
                # A statement's opening balance is no payment, but a ledger may book its own.
                is_doubtful = row.is_opening_balance
                is_total = (row.is_sparse and not row.has_more) or (is_doubtful and np.isnan(figures).any())
            case "end":
                is_alone = self.table.text.to_series(int(self.table.is_label[row.row].argmax())).eq(row.text).sum() == 1
                is_total, is_doubtful = False, is_alone and (is_last or (row.row == 0 and not self.table.is_continued))
            case "certain":
                # A list may be nothing but monthly totals, a payee may be TOTAL 24, and a farmer May Sum.
                is_doubtful = self.table.has_records
                may_be_a_name = re.search(r"\b\d\d? ?%?$", row.text) or (SURNAME.search(row.text) and not row.is_sparse)
                is_total = adds_up or not row.is_dated or (self.table.has_records and not may_be_a_name)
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
                is_total |= longest > 0 and row.is_sparse and bool(_WITH_A_COLON.match(row.text))
                is_doubtful = is_alone and longest > 1
                is_total |= is_doubtful and (is_last or agree.max() > 1 or self._has_siblings)
                # With a date or another word it looks like a record, so one column that adds up may be chance.
                is_total |= row.is_sparse and longest > 1 and agree.max() > 1
                is_doubtful |= longest > 1 and (row.is_sparse or (is_last and row.is_dated))
                is_doubtful |= row.is_sparse and bool(_WITH_A_COLON.match(row.text))
        return TOTALS_ROW if is_total else DOUBTFUL_TOTAL if is_doubtful else None

    def _is_group(self, row: _Candidate, name: str) -> bool:
        """Whether the row above has the name that this one totals. `Colgate Total` under `Colgate` is a product."""
        above = zip(self.table.text.row(max(row.row - 1, 0)), self.table.is_label[row.row], strict=True)
        return any(header_key(cell) == name for cell, is_own in above if row.is_sparse or not is_own)

    @property
    def _has_siblings(self) -> bool:
        return int(self.table.is_label.any(axis=1).sum()) > 1
