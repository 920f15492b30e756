"""A quick look at single cells, for telling by arithmetic which rows are no records. It stages nothing."""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import gcd

from pipeline_assets.readers.headers import kind_of

FEWEST_STEPS = 50
"""With fewer, figures add up by chance."""
_PLAIN = re.compile(r"-?[0-9]{1,7}(?:\.[0-9][0-9]?)?")
_FIGURE = re.compile(r"\D*?([\d\s.,'’]*?)(?:[.,](\d\d?))?\D*")


@lru_cache(maxsize=4096)
def cents(cell: str | None) -> int:
    """Zero if it holds no number."""
    if cell and _PLAIN.fullmatch(cell):  # Most are, and this is several times as quick.
        return round(float(cell) * 100)
    if not cell or kind_of(cell) != "number" or not (found := _FIGURE.fullmatch(cell[:40])):
        return 0
    size = int(re.sub(r"\D", "", found[1]) + (found[2] or "").ljust(2, "0"))
    return -size if re.search(r"[-−–(]", cell) else size


def steps_in(figures: Iterable[int]) -> int:
    """The largest, in the greatest step that they share. Figures of few steps, like 2, 3 and 5, add up by chance."""
    sizes = list(map(abs, figures))
    return max(sizes) // max(1, gcd(*sizes))
