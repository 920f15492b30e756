"""Choosing which of several candidates a record restates: the most alike."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal

from pipeline_assets.staging.merge.records import Record

MAX_COMPARISONS = 250_000


def pair_up(
    later: Sequence[Record], earlier: Sequence[Record], may_pair: Callable[[Record, Record], bool]
) -> Iterator[tuple[Record, Record, bool]]:
    """Pairs, each record at most once, and for each whether there was a choice. Equal records pair first."""
    if len(later) == len(earlier) == 1:
        if may_pair(later[0], earlier[0]):
            yield later[0], earlier[0], False
        return

    twins = defaultdict(list)
    for old in sorted(earlier, key=lambda old: (old.file.sheet.rank, -old.line)):
        twins[old.values].append(old)
    changed = []
    for new in later:
        if twins.get(new.values):
            yield new, twins[new.values].pop(), False
        else:
            changed.append(new)
    left = [old for group in twins.values() for old in group]

    if len(changed) * len(left) > MAX_COMPARISONS:
        options = list(zip(changed, sorted(left, key=lambda old: (-old.file.sheet.rank, old.line)), strict=False))
    else:
        options = sorted(((new, old) for new in changed for old in left), key=lambda pair: _unlikeness(*pair))
    options = [pair for pair in options if may_pair(*pair)]
    was_a_choice = len({(id(new), id(old.story)) for new, old in options}) > 1
    paired: set[Record] = set()
    for new, old in options:
        if new not in paired and old not in paired:
            paired |= {new, old}
            yield new, old, was_a_choice


def agreeing(one: Record, other: Record) -> int:
    return sum(a is not None and a == b for a, b in zip(one.values, other.values, strict=True))


def _unlikeness(new: Record, old: Record) -> tuple[float, ...]:
    numbers = [
        (float(a), float(b))
        for a, b in zip(new.values, old.values, strict=True)
        if isinstance(a, int | float | Decimal) and b is not None and a != b
    ]
    distance = sum(abs(a - b) / (abs(a) + abs(b) or 1) for a, b in numbers)
    days_apart = abs((new.day - old.day).days) if new.day and old.day else 0
    return -agreeing(new, old), distance, -old.file.sheet.rank, days_apart, abs(new.line - old.line)
