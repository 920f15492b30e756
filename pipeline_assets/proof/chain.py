"""Whether the lines of one account form a chain, in which each balance is the one before it plus what moved."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import polars as pl


class Link(NamedTuple):
    """From one balance to the next, which is that of the line `at`."""

    at: int
    before: int
    moved: int
    after: int
    lines: list[int]


@dataclass(frozen=True)
class Chain:
    """One way of reading the lines. They are given by their `at`."""

    holding: int = 0
    """How many links hold."""
    breaks: list[Link] = field(default_factory=list)
    unmoved: list[Link] = field(default_factory=list)
    """Their last line has an amount, and leaves the balance as it was."""
    unread: list[Link] = field(default_factory=list)
    """They have a line whose amount can't be read."""
    covered: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))
    unbooked: list[int] = field(default_factory=list)
    """Lines with no balance, without which alone the chain holds."""
    opening: int | None = None
    closing: int | None = None
    pending: int = 0
    """What the lines after the last balance add up to."""
    is_by_day: bool = False
    pending_lines: list[int] = field(default_factory=list)
    has_doubtful_ends: bool = False
    """Its first or last day, whose lines are in no order, ends where it began."""

    @property
    def faults(self) -> tuple[int, int]:
        """A wrong balance breaks two links and one day, and the links tell more."""
        return (2 * len(self.breaks) + bool(self.breaks) if self.is_by_day else len(self.breaks)), len(self.unmoved)


def chain_of(lines: pl.DataFrame) -> Chain:
    """Takes `at`, `day`, `move` and `balance` as the file has them. Gives a reading that holds, or the nearest."""
    tried = []
    for chain in _readings(lines):
        if not chain.breaks and not chain.unmoved:
            return chain
        tried.append(chain)
    return min(tried, key=lambda chain: chain.faults)


def _readings(lines: pl.DataFrame) -> Iterator[Chain]:
    days = lines["day"].drop_nulls()
    rises, falls = days.is_sorted(), days.is_sorted(descending=True)
    orders = [lines] * (rises or not falls) + [lines.reverse()] * (falls or not rises)
    yield from map(_in_order, orders)
    if days.is_empty():
        return
    dated = orders[0].with_columns(pl.col("day").forward_fill().backward_fill()).sort("day", maintain_order=True)
    # Some banks give each line its day's closing balance.
    if dated.group_by("day").agg(pl.col("balance").drop_nulls().n_unique() <= 1)["balance"].all():
        last = pl.when(pl.col("day").is_last_distinct()).then(pl.col("balance").max().over("day"))
        if not (chain := _in_order(dated.with_columns(balance=last))).unbooked and not chain.unmoved:
            yield chain
    yield _by_day(dated)


def _in_order(lines: pl.DataFrame) -> Chain:
    move, balance, moved, total = map(pl.col, ["move", "balance", "moved", "total"])
    summed = lines.with_row_index("end").with_columns(total=move.fill_null(0).cum_sum(), gaps=move.is_null().cum_sum())
    marks = summed.filter(balance.is_not_null())
    if marks.is_empty():
        return Chain()
    links = marks.with_columns(
        start=pl.col("end").shift() + 1,
        before=balance.shift(),
        moved=total - total.shift(),
        is_unread=pl.col("gaps") != pl.col("gaps").shift(),
    ).slice(1)
    odd = links.filter(pl.col("is_unread") | (balance - pl.col("before") != moved))
    first, last = marks.row(0, named=True), marks.row(-1, named=True)
    chain = Chain(
        links.height - odd.height,
        covered=lines["at"][first["end"] : last["end"] + 1 if links.height else 0],
        opening=first["balance"] - first["total"],
        closing=last["balance"],
        pending=summed["total"][-1] - last["total"],
        pending_lines=lines["at"][last["end"] + 1 :].to_list(),
    )
    ats = lines["at"].to_list() if odd.height else []
    columns = "at", "before", "moved", "balance", "move", "start", "end", "is_unread"
    for at, before, in_all, after, own, start, end, is_unread in odd.select(columns).iter_rows():
        link = Link(at, before, in_all, after, ats[start : end + 1])
        if is_unread:
            chain.unread.append(link)
        elif after - before == own:
            chain.unbooked.extend(link.lines[:-1])
        else:
            (chain.unmoved if after - before == in_all - own else chain.breaks).append(link)
    return chain


def _by_day(lines: pl.DataFrame) -> Chain:
    """A day's lines are steps from one balance to another, which must make one path in some order."""
    unread_days = set(lines.filter(pl.col("move").is_null())["day"])
    booked = lines.drop_nulls(["balance", "move"])
    breaks, unread, holding = list[Link](), list[Link](), 0
    openings, ends = set[int](), set[int]()
    for day, rows in groupby(booked.select("day", "at", "move", "balance").iter_rows(), lambda row: row[0]):
        steps = [Link(at, after - move, move, after, [at]) for _, at, move, after in rows]
        if day in unread_days:
            ends = set()
            continue
        leaving, arriving = Counter(step.before for step in steps), Counter(step.after for step in steps)
        # A day that ends where it began could have begun at any of its balances.
        starts = set(leaving - arriving or leaving)
        joined = starts & ends if ends else starts
        if joined and (leaving - arriving).total() <= 1 and _are_connected(steps):
            holding += len(steps) - (not ends)
        else:
            breaks.append(_stray(steps, ends))
        openings = openings or starts
        ends = set(arriving - leaving) or joined or starts
    inside = pl.col("day").is_between(booked["day"].first(), booked["day"].last(), closed="none")
    bare = lines.filter(pl.col("balance").is_null(), pl.col("move") != 0)
    unbooked = bare.filter(inside, ~pl.col("day").is_in(list(unread_days)))["at"]
    pending = bare.filter(pl.col("day") >= booked["day"].last())
    unread += [Link(at, 0, 0, 0, []) for at in lines.filter(pl.col("move").is_null())["at"]]
    covered = pl.concat([booked["at"], unbooked]) if holding else unbooked.clear()
    opening, closing = (min(balances, default=None) for balances in (openings, ends))
    return replace(
        Chain(holding, breaks, [], unread, covered, unbooked.to_list(), opening, closing, int(pending["move"].sum())),
        is_by_day=True,
        pending_lines=pending["at"].to_list(),
        has_doubtful_ends=len(openings) > 1 or len(ends) > 1,
    )


def _are_connected(steps: list[Link]) -> bool:
    neighbours: dict[int, list[int]] = defaultdict(list)
    for step in steps:
        neighbours[step.before].append(step.after)
        neighbours[step.after].append(step.before)
    waiting = [steps[0].before]
    while waiting:
        waiting += neighbours.pop(waiting.pop(), ())
    return not neighbours


def _stray(steps: list[Link], ends: Iterable[int]) -> Link:
    """A step that no balance leads to, beside the nearest balance that leads nowhere."""
    reached = Counter([*(step.after for step in steps), *ends])
    unreached = Counter(step.before for step in steps) - reached
    stray = next((step for step in reversed(steps) if step.before in unreached), steps[-1])
    loose = (reached - Counter(step.before for step in steps)).keys() - {stray.after} or reached.keys() - {stray.before}
    return stray._replace(before=min(loose, key=lambda balance: abs(balance - stray.before), default=stray.after))
