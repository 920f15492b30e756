"""Totals rows as claims. None says which lines it covers, so each way that people total lines is tried."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import permutations, product

import numpy as np
import polars as pl

from pipeline_assets.proof.figures import ONE, shown
from pipeline_assets.proof.lines import Claim
from pipeline_assets.proof.sums import Addends, Scope, Sums, nearest, positions
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.wording import counted, listed

_KINDS = ClaimKind.TOTAL, ClaimKind.NAMED
_MOST_GROUPS = 200
_MOST_FAILING = 20
"""Looking for what a failing total covers is slow, and the first few tell enough."""


class Totals:
    def __init__(self, sums: Sums) -> None:
        self.sums, self.lines, self.findings = sums, sums.lines, sums.findings
        self.summed = [column.name for column in self.lines.feed.summed]
        self.claims = [claim for claim in self.lines.claims if claim.kind in _KINDS and self._figures(claim)]
        rows = self.lines.rows
        # Lines run on until a blank line, a heading, a total or the end of their sheet.
        is_cut = (pl.col("line").diff() != 1) | (pl.col("sheet").diff() != 0) | ~pl.col("is_line").shift()
        self.starts: list[int] = [*rows.select(is_cut.fill_null(True)).to_series().arg_true(), rows.height]
        self._claimed = [claim.at for claim in self.lines.claims]
        self._groups = cache(lambda sheet: list(sums.groups(sheet, _MOST_GROUPS)))
        self._has_totals_on_top = False

    def hold(self) -> None:
        self._hold_rows()
        for claim in (claim for claim in self.lines.stated if claim.kind in _KINDS):
            self._hold_stated(claim)

    def _hold_rows(self) -> None:
        holding, open_claims = list[tuple[Claim, Scope]](), list[Claim]()
        failing_before = len(self.findings.failing)
        for claim in self.claims:
            if (scope := next((scope for scope in self._scopes(claim) if self._holds(claim, scope)), None)) is None:
                open_claims.append(claim)
            elif self._proves(claim, scope):
                self._has_totals_on_top |= bool(scope[0] > claim.at)
                holding.append((claim, scope))
            if len(open_claims) == _MOST_FAILING or claim is self.claims[-1]:
                for one in open_claims:
                    if not self._is_a_result(one, [other for other, _ in holding]):
                        self._fail(one, self._meant(one) or self._of_all_groups(one, holding))
                if len(self.findings.failing) > failing_before:
                    break
                open_claims = []
        if holding:
            self.findings.holding.append(self._said_of(holding))

    def _hold_stated(self, claim: Claim) -> None:
        """Any total above the header may prove the file. Only one over a summed column surely means that column."""
        [(over, figures)], sheet = claim.figures.items(), self.sums.sheet_of(claim.at)
        readings = [replace(claim, figures={name: figures}) for name in self.summed if over in ("", name)]
        tried = product(readings, [sheet, range(self.lines.rows.height)])
        if holding := next((one for one in tried if self._holds(*one)), None):
            self.findings.holding += [self._said_of([holding])] if self._proves(*holding) else []
        elif over and int(self.sums.is_line[positions(sheet)].sum()) * ONE not in figures:  # It may count the lines.
            self._fail(claim, [sheet])

    def _proves(self, claim: Claim, scope: Scope) -> bool:
        """Notes it, too. An empty column comes to nothing, whatever is missing."""
        if proves := any(self._agree(claim, name, scope) and any(own) for name, own in self._figures(claim).items()):
            self.findings.close(positions(scope))
        return proves

    def _figures(self, claim: Claim) -> dict[str, list[int]]:
        return {name: claim.figures[name] for name in self.summed if name in claim.figures}

    def _scopes(self, claim: Claim) -> Iterator[Scope]:
        at, sheet = claim.at, self.sums.sheet_of(claim.at)
        above = self.starts[bisect_right(self.starts, sheet.start) : bisect_left(self.starts, at)]
        below = self.starts[bisect_right(self.starts, at + 1) : bisect_left(self.starts, sheet.stop)]
        yield range(sheet.start, at)
        yield from (range(start, at) for start in reversed(above))
        yield from (sheet, range(at), range(self.lines.rows.height))
        yield from (range(at + 1, stop) for stop in [*below, sheet.stop])
        is_one_of_several = claim.kind is ClaimKind.NAMED or len(self.claims) > 1
        for name, groups in self._groups(sheet):
            own = self.lines.labels[name][at]
            yield from (scope for label, scope in groups.items() if is_one_of_several or (own and label == own))
        for name in self._figures(claim) if claim.kind is ClaimKind.NAMED else ():  # Money in, or money out.
            values = self.lines.values(name)[positions(sheet)]
            yield from (side.arg_true().to_numpy() + sheet.start for side in (values > 0, values < 0))

    def _holds(self, claim: Claim, scope: Scope) -> bool:
        """In every column, and by its sum in at least one. An average is no claim."""
        figures = self._figures(claim)
        agreeing = [name for name in figures if self._agree(claim, name, scope)]
        return bool(agreeing) and all(self._is_a_mean(claim, name, scope) for name in figures.keys() - set(agreeing))

    def _agree(self, claim: Claim, column: str, scope: Scope) -> bool:
        places = None if self.lines.is_count(column) else claim.places
        signs = (1, -1) if claim.kind is ClaimKind.NAMED else (1,)
        balances = [0, *self._carried(column, scope)]
        return len(scope) > 0 and any(
            addends.come_to(sign * figure - balance, scope, places) and not addends.unread(scope)
            for addends in self.sums.readings(column)
            for figure in claim.figures[column]
            for sign in signs
            for balance in balances
        )

    def _carried(self, column: str, scope: Scope) -> list[int]:
        """What was brought forward into these lines or is carried out of them, which their total may include."""
        if not len(scope):
            return []
        claims, first, last = self.lines.claims, int(scope[0]), int(scope[-1])
        start, stop = bisect_left(self._claimed, first - 1), bisect_right(self._claimed, last)
        ends = [one for one in claims[start : start + 1] if one.at <= first and one.kind is ClaimKind.OPENING]
        ends += [one for one in claims[stop - 1 : stop] if one.at == last and one.kind is ClaimKind.CLOSING]
        return [figure for one in ends for figure in one.figures.get(column, ())]

    def _is_a_mean(self, claim: Claim, column: str, scope: Scope) -> bool:
        """Plain, or weighted by another column."""
        values = self.sums.readings(column)[0].within(scope).fill_null(0).cast(pl.Float64).to_numpy()
        others = (self.lines.values(name)[positions(scope)].fill_null(0) for name in self.summed if name != column)
        weights = [self.sums.is_line[positions(scope)], values != 0, *(w.cast(pl.Float64).to_numpy() for w in others)]
        means = [np.average(values, weights=w) for w in weights if w.sum() and np.count_nonzero(w) > 1]
        return any(2 * abs(mean - f) <= ONE / 10**claim.places for mean in means for f in claim.figures[column])

    def _is_a_result(self, claim: Claim, holding: list[Claim]) -> bool:
        """Whether it is one of the totals just above it less another, as a profit is."""
        above = [other for other in holding if other.at < claim.at][-4:]
        return any(
            all(
                one.figures.get(name, [0])[0] - other.figures.get(name, [0])[0] in given
                for name, given in self._figures(claim).items()
            )
            for one, other in permutations(above, 2)
        )

    def _fail(self, claim: Claim, scopes: list[Scope]) -> None:
        for column, (figure, *_) in self._figures(claim).items() if scopes else ():
            addends = self.sums.readings(column)[0]
            scope, where = nearest(addends, scopes, figure), self.lines.place(claim.at, claim.line_above)
            if self.sums.note_unread(addends, scope, figure, f"the total on {where}"):
                continue
            is_no_claim = self._is_a_mean(claim, column, scope) or self.sums.is_one_side_less_the_other(scope, figure)
            if not (is_no_claim or self._agree(claim, column, scope)):
                self.findings.failing.append(self._contradiction(addends, column, scope, figure, where))

    def _meant(self, claim: Claim) -> list[Scope]:
        """What a total that doesn't hold is most likely of. One with a name of its own may be of something else."""
        at, sheet = claim.at, self.sums.sheet_of(claim.at)
        others = [sheet.start - 1, *(other.at for other in self.claims if other.at in sheet), sheet.stop]
        above = range(max(other for other in others if other < at) + 1, at)
        below = range(at + 1, min(other for other in others if other > at))
        is_on_top = self._has_totals_on_top or not self.sums.has_lines(range(sheet.start, at))
        scopes: list[Scope] = [below, sheet] if is_on_top else [above, range(sheet.start, at)]
        if claim.kind is ClaimKind.NAMED:
            own = positions(scopes[0])
            return scopes[:1] if (self.sums.is_line[own] & ~self.findings.is_covered[own]).any() else []
        return list(filter(self.sums.has_lines, scopes))

    def _of_all_groups(self, claim: Claim, holding: list[tuple[Claim, Scope]]) -> list[Scope]:
        """A last total that exceeds those of several groups, which nothing else adds up, is of them all."""
        sheet = self.sums.sheet_of(claim.at)
        groups = [(other, scope) for other, scope in holding if other.at in sheet and other.at < claim.at]
        lines = self.sums.is_line[positions(sheet)].sum()
        is_last = not any(other.at in sheet and other.at > claim.at for other in self.claims)
        are_parts = all(
            self.sums.is_line[positions(scope)].sum() < lines
            and all(0 < other.figures.get(name, [0])[0] < own[0] for name, own in self._figures(claim).items())
            for other, scope in groups
        )
        return [range(sheet.start, claim.at)] if is_last and len(groups) > 1 and are_parts else []

    def _contradiction(self, addends: Addends, column: str, scope: Scope, figure: int, where: str) -> str:
        made, named = addends.total(scope), f" in {column}" * (len(self.summed) > 1)
        is_all = self.sums.is_line[positions(scope)].sum() == self.sums.is_line.sum()
        rows = (
            "Its lines" if is_all else f"Its lines from {self.lines.place(scope[0])} to {self.lines.place(scope[-1])}"
        )
        return (
            f"{rows} make {shown(made)}{named}, and its total on {where} says {shown(figure)}. "
            f"{self.sums.explained(addends, scope, made - figure)}"
        )

    def _said_of(self, holding: list[tuple[Claim, Scope]]) -> str:
        claim, scope = max(holding, key=lambda held: len(held[1]))
        figures = []
        for name, (figure, *_) in self._figures(claim).items():
            if self._agree(claim, name, scope):
                off = min(abs(abs(one.total(scope)) - abs(figure)) for one in self.sums.readings(name))
                is_rounded = off and not self._carried(name, scope) and len(claim.figures[name]) == 1
                figures.append(f"{name} {shown(figure)}" + f" (but for {shown(off)} of rounding)" * bool(is_rounded))
        others = f", and to {counted(len(holding) - 1, 'other total')}" * (len(holding) > 1)
        where = self.lines.place(claim.at, claim.line_above)
        return f"Its lines add up to its total on {where}: {listed(figures)}{others}."
