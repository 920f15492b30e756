"""Telling totals and subtotals from records: by their label, by the cells that they leave empty, and by adding up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import compute

from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import SET_ASIDE, Sheet, cell_names
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import MONTH

TOTALS_ROW = f"{SET_ASIDE}it is a totals row"
REPEATED_HEADER = f"{SET_ASIDE}it repeats the header"
DOUBTFUL_TOTAL = (
    "the line may be a totals row or a record: remove it, or list its label in not_totals under [[layouts]]"
)

_TOTAL = (
    r"(?:(?:sub|sous)[- ]?)?(?:totals?|totais|totale|totaal|totalt)|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt"
    r"|gesamtbetrag|sum|soma|suma|i alt|итого|всего|合計|合计|小計|小计|总计|စုစုပေါင်း"
)
_PERIOD = (
    rf"{MONTH}|q[1-4]|\d+|grand|geral|general|général|overall|all|daily|weekly|monthly|yearly|annual|ytd|day|week"
    r"|month|quarter|year|page|for|of|the|d[aeo]"
)
_SUBJECT = (
    r"income|expenses?|expenditures?|costs?|sales|revenues?|assets|liabilities|equity|amount|due|paid|hours|fees"
    r"|credits|debits|payments|receipts|deposits|withdrawals|outgoings|spent|spending|budget|other|fixed|variable"
    r"|operating|current|net|gross|and|goods|sold|in|out|einnahmen|ausgaben|kosten"
)
_RESULT = (
    r"(?:net|gross|operating)(?: \w+)? (?:income|profit|loss|margin|cash flow)\b.{0,12}|average|surplus|deficit"
    r"|(?:opening|beginning|starting) balance|balance brought forward|anfangssaldo|alter kontostand"
)
_CLOSING = r"(?:closing|ending) balance|balance carried forward|endsaldo|(?:neuer )?kontostand"

Label = Literal["certain", "bare", "result", "named", "none"]
_LABELS: dict[Label, str] = {
    "certain": rf"(?:(?:{_PERIOD})\W*)+(?:{_TOTAL})(?:\W+(?:{_PERIOD}))*|(?:{_TOTAL})(?:\W+(?:{_PERIOD}))+"
    rf"|sub[- ]?totals?|zwischensumme|{_CLOSING}",
    "bare": rf"(?:(?:{_PERIOD}|{_SUBJECT})\W+)*(?:{_TOTAL})(?:\W+(?:{_PERIOD}|{_SUBJECT}))*",
    "result": _RESULT,
    "named": rf"(?:{_TOTAL})\W.{{1,80}}|.{{1,80}}\W(?:{_TOTAL})",
}
_ANY_LABEL = rf"(?i)^\W*(?:{_LABELS['named']}|{_TOTAL}|{_RESULT}|{_CLOSING}|{_LABELS['certain']})\W*$"
_AROUND_A_NAME = re.compile(rf"(?i)^\W*(?:{_TOTAL})\W+(?:(?:for|of)\W+)?|\W+(?:{_TOTAL})\W*$")
_SAMPLE_ROWS = 200
_MOST_RUNS = 100
_ROUNDING = 0.011


def with_totals_set_aside(batch: pa.Table, sheet: Sheet, not_totals: Sequence[str] = ()) -> pa.Table:
    """Gives each totals row, and each repeat of the header, the `problem` that sets it aside."""
    cells = cell_names(len(sheet.header))
    worded = [cell for cell in cells if _may_hold_a_label(batch[cell])]
    if not len(batch) or not cells or not (worded or _may_lack_labels(batch, cells, sheet)):
        return batch
    records = pl.DataFrame(batch)
    texts = pl.concat([pl.Series("", [""]), *(records[cell].unique().alias("") for cell in worded)])
    exempt = set(map(header_key, not_totals))
    labels = [text for text in texts.filter(texts.str.contains(_ANY_LABEL)) if header_key(text) not in exempt]
    problems: dict[int, str] = {}
    if sheet.form != "json" and sheet.header[0] in texts and len(cells) > 1:
        repeats = pl.all_horizontal(
            pl.col(c).fill_null("") == name for c, name in zip(cells, sheet.header, strict=True)
        )
        problems = dict.fromkeys(records.select(repeats).to_series().arg_true(), REPEATED_HEADER)
    if labels or _may_lack_labels(batch, cells, sheet):
        problems = _Table(records, cells, labels).totals() | problems
    if not problems:
        return batch
    return records.with_columns(records["problem"].scatter(list(problems), list(problems.values()))).to_arrow()


def _may_hold_a_label(column: pa.ChunkedArray) -> bool:
    """Every label has one of these letters, or is not ASCII. A column of figures or codes costs next to nothing."""
    texts = [buffer.to_pybytes() for chunk in column.chunks if (buffer := chunk.buffers()[2]) is not None]
    return any(not text.isascii() or any(letter in text for letter in b"aAuU") for text in texts)


def _may_lack_labels(batch: pa.Table, cells: Sequence[str], sheet: Sheet) -> bool:
    """Whether some row is empty in the first column that doesn't hold numbers."""
    first = next((cell for cell in cells if kind_of(batch[cell][0].as_py() or "") in ("word", "date")), None)
    if first is None or sheet.form == "json":
        return False
    return bool(batch[first].null_count) or compute.min(compute.binary_length(batch[first])).as_py() == 0


@dataclass(frozen=True)
class _Candidate:
    row: int
    label: Label
    text: str = ""
    is_sparse: bool = True
    """It lacks a cell that records have, or has its label where they have a figure."""
    has_more: bool = False
    """It has a date or a word besides its label, as a record would."""
    is_dated: bool = False


class _Table:
    def __init__(self, records: pl.DataFrame, cells: list[str], labels: list[str]) -> None:
        self.records = records
        self.text = records.select(pl.col(cells).str.strip_chars().fill_null(""))
        self.is_label = records.select(pl.col(cells).is_in(labels).fill_null(False)).to_numpy()
        self.is_filled = self.text.select(pl.all() != "").to_numpy()
        plain = self.text.filter(np.asarray(~self.is_label.any(axis=1)))
        sample = plain.gather_every(plain.height // _SAMPLE_ROWS + 1)
        kinds = [[kind for cell in column if (kind := kind_of(cell))] for column in sample]
        self.kinds = np.array([max(sorted(set(found)), key=found.count, default="") for found in kinds])
        self.is_wording = np.isin(self.kinds, ["word", "date"])
        self.has_figures = self.is_filled[:, self.kinds == "number"].any(axis=1)
        ordinary = self.is_filled[self.has_figures & ~self.is_label.any(axis=1)]
        usual = ordinary.mean(axis=0) >= 0.6 if len(ordinary) else np.ones(len(cells), bool)
        self.is_usual = usual & (self.kinds != "number")

    def totals(self) -> dict[int, str]:
        candidates = {int(row): self._labelled(int(row)) for row in np.flatnonzero(self.is_label.any(axis=1))}
        if self.is_wording.any():
            unlabelled = np.flatnonzero(self.has_figures & ~self.is_filled[:, self.is_wording].any(axis=1))
            candidates = {int(row): _Candidate(int(row), "none") for row in unlabelled} | candidates
        if not candidates:
            return {}
        known = set(self.records["problem"].eq(TOTALS_ROW).arg_true())
        found = self._walk(candidates, known)
        # A label that totals one group totals the others too, even where a later edit has left the sum behind.
        proven = {candidates[row].text for row in found.keys() & candidates.keys() if found[row] == TOTALS_ROW}
        for row, candidate in candidates.items():
            is_result = candidate.label == "result" and not candidate.has_more and bool(proven or known)
            if is_result or (candidate.label == "bare" and candidate.text in proven):
                found[row] = TOTALS_ROW
        return found

    def _labelled(self, row: int) -> _Candidate:
        column = int(self.is_label[row].argmax())
        text = self.text[row, column]
        label = next(kind for kind, pattern in _LABELS.items() if re.fullmatch(rf"(?i)\W*(?:{pattern})\W*", text))
        others = self.is_filled[row] & ~self.is_label[row]
        is_misplaced = self.kinds[column] in ("number", "date") or self.records["problem"][row] is not None
        has_more = bool((others & self.is_wording).any())
        return _Candidate(
            row,
            "certain" if is_misplaced and not has_more else label,
            text,
            is_sparse=is_misplaced or bool((self.is_usual & ~self.is_filled[row]).any()),
            has_more=has_more,
            is_dated=bool((others & (self.kinds == "date")).any()),
        )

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
                if problem := self._judge(candidates[row], figures[row], runs, headings, is_last):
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

    def _judge(
        self, row: _Candidate, figures: np.ndarray, runs: np.ndarray, headings: set[str], is_last: bool
    ) -> str | None:
        given = int((np.nan_to_num(figures) != 0).sum())
        agree = ((np.abs(runs[:, :-1] - figures) < _ROUNDING) & (figures != 0)).sum(axis=1)
        fitting = runs[(agree > 0) & (2 * agree >= given), -1]
        longest = int(fitting.max(initial=0))  # How many records it adds up.
        match row.label:
            case "certain":
                is_total = True
            case "none":
                is_total = longest > 1
            case "result":
                is_total = row.is_sparse
            case "bare":
                # A filling station is called Total, and a till's daily line may be called Total sales.
                is_total = row.is_sparse or not row.has_more or longest > 1
                if not is_total and is_last and re.fullmatch(r"(?i)\W*totals?\W*", row.text):
                    return DOUBTFUL_TOTAL
            case "named":
                name = header_key(_AROUND_A_NAME.sub("", row.text))
                if row.is_dated and not row.is_sparse:
                    return None
                is_total = name in headings or (longest > 0 and (row.is_sparse or self._is_group(row.row, name)))
                if not is_total and longest > 1 and not row.has_more:
                    return TOTALS_ROW if is_last or agree.max() > 1 or self._has_siblings else DOUBTFUL_TOTAL
                is_total = is_total or (row.is_sparse and not row.has_more and self._is_group(row.row, name, True))
        return TOTALS_ROW if is_total else None

    def _is_group(self, row: int, name: str, in_any_column: bool = False) -> bool:
        """Whether the row above has the name that this one totals. `Colgate Total` under `Colgate` is a product."""
        above = zip(self.text.row(max(row - 1, 0)), self.is_label[row], strict=True)
        return any(header_key(cell) == name for cell, is_own in above if in_any_column or not is_own)

    @property
    def _has_siblings(self) -> bool:
        return int(self.is_label.any(axis=1).sum()) > 1
