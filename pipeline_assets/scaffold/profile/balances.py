"""Finding a running balance by arithmetic, whatever the columns are called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product

import numpy as np
import polars as pl

from pipeline_assets.proof.chain import chain_of
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.splits import is_memo, memo_column, sides_of
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about

_ROWS = 300
_MOST_NUMBERS = 12
"""In a wider file, only a column that is named like a balance is tried, with the numbers nearest to it."""
_MOST_ACCOUNTS = 12
_TRIED = 6
_DIGITS_BEYOND_CHANCE = 6
_MARKED = r"(?i)[cd]r\b|,\d\d ?[SH]$"
_SCALE = 10**6


@dataclass(frozen=True)
class Movement:
    """A way in which a record's amounts could move a balance."""

    terms: tuple[tuple[int, Examined], ...]
    """Each amount, with its sign."""
    side: tuple[Examined, str, int] | None = None
    """A column of marks, one of them, and the sign that it gives. Any other mark gives the other sign."""
    negative: str = "DR"
    """Of amounts that are written with DR or CR."""

    @property
    def columns(self) -> set[Examined]:
        return {column for _, column in self.terms}


@dataclass(frozen=True)
class FoundBalance:
    column: Examined
    movement: Movement
    within: tuple[Examined, ...]
    holding: int
    unbooked: int
    """Of those that hold, the lines that do so only by being left out."""
    breaks: int
    starts_again: bool
    """Wherever it breaks, it does so by starting from nil, as a running total does each month or for each customer."""


def running_balances(columns: Sequence[Examined], rows: int, day: Examined | None) -> list[FoundBalance]:
    """In the first `rows`, which are of one table. Each may have a break here and there. The best comes first."""
    sample = _Sample(columns, min(rows, _ROWS), day)
    found = [one for column in sample.candidates if (one := sample.best_for(column))]
    return sorted(found, key=lambda one: (one.breaks - one.holding, not is_about(one.column.name, Topic.BALANCE)))


class _Sample:
    def __init__(self, columns: Sequence[Examined], rows: int, day: Examined | None) -> None:
        self.rows, self.numbers = rows, [column for column in columns if column.is_number]
        self.days = day.values.head(rows).cast(pl.Date) if day else pl.repeat(None, rows, dtype=pl.Date, eager=True)
        memo = memo_column(columns)
        self.moves_money = ~is_memo(memo).head(rows).to_numpy() if memo else True
        is_narrow = len(self.numbers) <= _MOST_NUMBERS
        tried = (column for column in self.numbers if is_narrow or is_about(column.name, Topic.BALANCE))
        # A total so far chains too, but it starts again each year, and is no money that anyone has.
        self.candidates = [column for column in tried if not is_about(column.name, Topic.TO_DATE)]
        texts = (column for column in columns if self.candidates and column.kind in ("text", "whole number", "flag"))
        labels = {column: column.text.head(rows).fill_null("") for column in texts}
        self.labels = {c: own for c, own in labels.items() if own.n_unique() <= min(_MOST_ACCOUNTS, max(2, rows // 2))}

    def best_for(self, column: Examined) -> FoundBalance | None:
        scored = []
        for movement in self._movements(column):
            moves = self._moves(movement)
            if fitting := _fitting(self._values(column, movement.negative), moves):
                # A balance in credit is above zero, where the other way round would chain as well.
                is_usual = not column.has_sides or movement.negative == "DR"
                scored.append(((fitting, *_fullness(movement, moves), is_usual, _is_net(movement)), movement))
        likely = [movement for _, movement in sorted(scored, key=lambda one: one[0], reverse=True)[:_TRIED]]
        chains = (self._chained(column, movement, within) for within in self._accounts(column) for movement in likely)
        best = max(chains, key=lambda one: one.holding - one.breaks, default=None)
        return best if best and self._is_no_chance(best) else None

    def _movements(self, balance: Examined) -> Iterator[Movement]:
        """The simplest first."""
        at = self.numbers.index(balance)
        nearest = sorted(self.numbers, key=lambda column: abs(self.numbers.index(column) - at))[1:_MOST_NUMBERS]
        amounts = [column for column in self.numbers if column in nearest and self._values(column).any()]
        for chosen in (chosen for size in (1, 2, 3) for chosen in combinations(amounts, size)):
            for signs in product(*(((1,) if _is_all_marked(c) else (1, -1)) for c in chosen)):
                movement = Movement(tuple(zip(signs, chosen, strict=True)))
                yield movement
                if any(column.has_sides for column in (balance, *chosen)):
                    yield replace(movement, negative="CR")
        for amount, (column, marks) in product(amounts, self.labels.items()):
            has_sides = marks.n_unique() == 2 or (marks.n_unique() == 1 and marks[0] and sides_of(column))
            if has_sides and not (self._values(amount) < 0).any():
                mark = min(filter(None, marks.unique()))
                yield from (Movement(((1, amount),), (column, mark, sign)) for sign in (1, -1))

    def _accounts(self, balance: Examined) -> list[tuple[Examined, ...]]:
        several = [column for column, labels in self.labels.items() if labels.n_unique() > 1 and column is not balance]
        # Lines that don't move the balance would chain well as an account of their own.
        several = [column for column in several if not is_about(column.name, Topic.STATUS, Topic.BALANCE)]
        return [chosen for size in (0, 1, 2) for chosen in combinations(several[:6], size)]

    def _values(self, column: Examined, negative: str = "DR") -> np.ndarray:
        """In millionths, with NaN for an empty cell."""
        values = np.round(column.values.head(self.rows).to_numpy() * _SCALE)
        if negative == "CR" and column.has_sides:
            values = np.where(column.text.head(self.rows).str.contains(_MARKED).fill_null(False), -values, values)
        return np.asarray(values)

    def _moves(self, movement: Movement) -> np.ndarray:
        moves = np.sum([sign * np.nan_to_num(self._values(c, movement.negative)) for sign, c in movement.terms], axis=0)
        if movement.side:
            column, mark, sign = movement.side
            moves = np.where(self.labels[column] == mark, sign * moves, -sign * moves)
        return np.asarray(moves * self.moves_money)

    def _chained(self, column: Examined, movement: Movement, within: tuple[Examined, ...]) -> FoundBalance:
        figures = {"move": self._moves(movement), "balance": self._values(column, movement.negative)}
        lines = pl.DataFrame(figures, nan_to_null=True).cast(pl.Int128).with_columns(day=self.days).with_row_index("at")
        accounts = lines.with_columns(self.labels[c].alias(f"of {at}") for at, c in enumerate(within))
        chains = [*map(chain_of, accounts.partition_by(accounts.columns[lines.width :]) if within else [lines])]
        breaks = sum(len(chain.breaks) + len(chain.unmoved) for chain in chains)
        # A link holds without its unbooked lines, or else their status would pass for an account.
        unbooked = sum(len(chain.unbooked) for chain in chains if not chain.is_by_day)
        holding = unbooked + sum(chain.holding for chain in chains)
        restarts = [link.after == link.moved for chain in chains for link in (*chain.breaks, *chain.unmoved)]
        return FoundBalance(column, movement, within, holding, unbooked, breaks, bool(restarts) and all(restarts))

    def _is_no_chance(self, found: FoundBalance) -> bool:
        """Small whole numbers chain by chance, and so does a counter beside a column of ones."""
        balances, moves = self._values(found.column), self._moves(found.movement)
        links, starts = found.holding - found.unbooked, (balances - moves)[(moves != 0) & ~np.isnan(balances)]
        # What is left of a budget, or of a class, starts from the same few figures in every row.
        if links < found.breaks + found.unbooked and 2 * len(np.unique(starts)) < len(starts):
            return False
        # What is still owed on each order is its own total.
        owed = (np.abs(self._values(amount)) for amount in found.movement.columns)
        if len(starts) > 1 and any((np.abs(balances) == own)[~np.isnan(balances)].all() for own in owed):
            return False
        if is_about(found.column.name, Topic.BALANCE):
            return found.holding > found.breaks or found.holding > 1
        if ((balances == moves) | (np.nan_to_num(balances) == 0)).all():  # It is the sum of its own row, or nil.
            return False
        sizes = np.unique(np.abs(moves)).astype(np.int64)
        digits = np.log10(max(1, sizes.max() / max(1, np.gcd.reduce(sizes))))
        is_mostly_whole = links >= max(2, 2 * found.breaks, found.unbooked)
        return is_mostly_whole and bool(links * digits >= _DIGITS_BEYOND_CHANCE)


@lru_cache(maxsize=_MOST_NUMBERS)
def _is_all_marked(column: Examined) -> bool:
    """Then its other sign is only the other reading of DR and CR."""
    return column.has_sides and column.text.head(_ROWS).str.contains(_MARKED).all()


def _fitting(balances: np.ndarray, moves: np.ndarray) -> int:
    """A quick count, to pick likely movements by: the balances that are another one plus what has moved since."""
    marks, totals = np.flatnonzero(~np.isnan(balances)), np.r_[0, moves.cumsum()]
    given, changes = balances[marks], np.diff(balances[marks])
    in_any_order = np.isin(given - moves[marks], given) & (moves[marks] != 0)
    down, up = changes == np.diff(totals[marks + 1]), changes == -np.diff(totals[marks])
    return int(max(in_any_order.sum(), *((fits & (changes != 0)).sum() for fits in (down, up))))


def _fullness(movement: Movement, moves: np.ndarray) -> tuple[int, int, int]:
    """No chain tells how its first line moved. Best is that it did, by its mark if it has one, and against the rest."""
    has_marks = movement.side and (len(movement.side[1]) <= 2 or sides_of(movement.side[0]))
    has_both_signs = len({sign for sign, _ in movement.terms}) > 1
    return int(np.count_nonzero(moves)), 1 if has_marks else -bool(movement.side), has_both_signs - len(movement.terms)


def _is_net(movement: Movement) -> bool:
    """Until a fee comes, the gross amount chains just as well."""
    return any(is_about(column.name, Topic.NET) for column in movement.columns)
