"""Comparing the rows that a table gave with those that a test expects."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from pipeline_assets.storage.connection import Row

_FLOAT_TOLERANCE = 1e-6


def difference(expected: Sequence[Row], actual: Sequence[Row]) -> tuple[list[int], list[int]]:
    """The positions of the rows on each side that are left when as many as can be are paired.

    An expected row that names few columns fits several, so an earlier pair may have to give way to a later one.
    """
    fits = [[at for at, row in enumerate(actual) if all(_equal(v, row[c]) for c, v in e.items())] for e in expected]
    partner: dict[int, int] = {}

    def pair(one: int, tried: set[int]) -> bool:
        for other in sorted(fits[one], key=partner.__contains__):
            if other not in tried:
                tried.add(other)
                if other not in partner or pair(partner[other], tried):
                    partner[other] = one
                    return True
        return False

    missing = [one for one in range(len(expected)) if not pair(one, set())]
    return missing, [other for other in range(len(actual)) if other not in partner]


def _equal(expected: Any, actual: Any) -> bool:
    if isinstance(actual, float) and isinstance(expected, float | Decimal):
        is_close = math.isclose(expected, actual, rel_tol=1e-12, abs_tol=_FLOAT_TOLERANCE)
        return is_close or (math.isnan(expected) and math.isnan(actual))
    return bool(expected == actual)
