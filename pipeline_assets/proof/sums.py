"""Adding up some of a file's lines, and telling whether they come to a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
import polars as pl

from pipeline_assets.proof.figures import ONE, PLACES, as_series, places_of, shown
from pipeline_assets.proof.findings import Findings
from pipeline_assets.proof.hints import hints
from pipeline_assets.proof.lines import Lines

Scope = range | np.ndarray
"""Rows, by their positions."""


def positions(scope: Scope) -> slice | np.ndarray:
    return slice(scope.start, scope.stop) if isinstance(scope, range) else scope


@dataclass(frozen=True, eq=False)
class Addends:
    """One figure for each row of a file. One that can't be read is null."""

    values: pl.Series

    @cached_property
    def _running(self) -> pl.Series:
        return self.values.fill_null(0).cum_sum()

    def within(self, scope: Scope) -> pl.Series:
        return self.values[positions(scope)]

    def total(self, scope: Scope) -> int:
        if not isinstance(scope, range):
            return int(self.within(scope).sum())
        ends = [self._running[end - 1] if end else 0 for end in (scope.start, scope.stop)]
        return int(ends[1] - ends[0])

    def unread(self, scope: Scope) -> list[int]:
        return [int(scope[at]) for at in self.within(scope).is_null().arg_true()] if self.values.has_nulls() else []

    def come_to(self, figure: int, scope: Scope, written_places: int | None) -> bool:
        """Give or take what rounding the lines could make, unless `written_places` is None."""
        off = abs(self.total(scope) - figure)
        if not off or written_places is None or 2 * off > len(scope) * ONE:
            return not off
        sizes = (values := self.within(scope)).filter(values != 0).abs()
        if sizes.is_empty():
            return False
        places = next(p for p in range(max(written_places, places_of(figure)), PLACES + 1) if _fit(sizes, p))
        places += places == 1  # 12.5 is money that has lost its last zero.
        rounding = max(len(sizes) * 10 ** (PLACES - places), 10 ** (PLACES - max(2, places_of(figure))))
        # Whole numbers are counts, unless each is so large that nobody would write its decimals.
        return 2 * off <= rounding and (sizes > as_series(off * (1 if places else 100))).all()


def _fit(sizes: pl.Series, places: int) -> bool:
    return (sizes % as_series(10 ** (PLACES - places)) == 0).all()


class Sums:
    def __init__(self, lines: Lines, findings: Findings) -> None:
        self.lines, self.findings = lines, findings
        self.is_line = lines.rows["is_line"].to_numpy()
        self.counts = lines.rows["is_kept"].scatter(sorted(findings.unbooked), False)
        self.readings = cache(self._readings)

    def _readings(self, column: str) -> list[Addends]:
        """A total holds with or without the lines that don't count."""
        values = self.lines.values(column)
        return [Addends(values), *([] if self.counts.all() else [Addends(values.set(~self.counts, 0))])]

    def sheet_of(self, at: int) -> range:
        sheets = self.lines.rows["table"]
        return range(sheets.search_sorted(sheets[at], "left"), sheets.search_sorted(sheets[at], "right"))

    def has_lines(self, scope: Scope) -> bool:
        return bool(self.is_line[positions(scope)].any())

    def note_unread(self, addends: Addends, scope: Scope, figure: int, source: str) -> bool:
        """Whether a line in the scope can't be read. If only one can't, the claim tells its amount."""
        self.findings.unread.update(unread := addends.unread(scope))
        if len(unread) == 1:
            self.findings.implied.setdefault(unread[0], f"{source} implies {shown(figure - addends.total(scope))}")
        return bool(unread)

    def explained(self, addends: Addends, scope: Scope, excess: int) -> str:
        """The difference, and where to look for it."""
        suspects = pl.DataFrame({"at": self.lines.rows["at"][positions(scope)], "value": addends.within(scope)})
        return " ".join(
            [f"The difference is {shown(abs(excess))}.", *hints(suspects, excess, self.lines.place, self.findings)]
        )

    def is_one_side_less_the_other(self, scope: Scope, figure: int) -> bool:
        """Whether unsigned amounts come to it by a column that gives each line one of two sides."""
        return any(signed.total(scope) == figure for signed in self.signed_by_a_side(scope))

    def signed_by_a_side(self, scope: Scope) -> Iterator[Addends]:
        """Each column of unsigned amounts, with the signs that a column of two values could give these lines."""
        for _, groups in self.groups(self.sheet_of(int(scope[0])), most=2):
            sides = [np.intersect1d(side, scope) for side in groups.values()]
            columns = (self.readings(column.name)[0].values for column in self.lines.feed.summed)
            for values, side in product(columns, sides) if "" not in groups and all(map(len, sides)) else ():
                if not (values < 0).any():
                    yield Addends(values.clone().scatter(side, values[side] * as_series(-1)))

    def groups(self, sheet: range, most: int) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
        """For each column with from two to `most` values in a sheet, the lines that have each."""
        labels = self.lines.labels[positions(sheet)].with_columns(_at=pl.int_range(sheet.start, sheet.stop))
        labels = labels.filter(self.is_line[positions(sheet)])
        for name in (column.name for column in labels.drop("_at") if 1 < column.n_unique() <= most):
            yield name, {label: np.array(ats) for label, ats in labels.group_by(name).agg("_at").sort(name).rows()}


def nearest(addends: Addends, scopes: Sequence[Scope], figure: int) -> Scope:
    return min(scopes, key=lambda scope: abs(addends.total(scope) - figure))
