"""Burmese typed in the Zawgyi font, which uses Unicode's code points for other letters than Unicode does."""

from collections.abc import Callable
from functools import cache

import polars as pl

_BURMESE = r"[\x{1000}-\x{109f}]"
_SURE = 0.95
"""A wrong conversion would garble a name, so a text that could be either stays as it is."""


def in_unicode(text: pl.Series) -> pl.Series:
    """Converts each text on its own, since one file may have been typed on several phones."""
    burmese = text.filter(text.str.contains(_BURMESE)).unique()
    if burmese.is_empty():
        return text
    probability, convert = _tools()
    return text.replace({cell: convert(cell) for cell in burmese if probability(cell) > _SURE})


@cache
def _tools() -> tuple[Callable[[str], float], Callable[[str], str]]:
    from icu import Transliterator  # type: ignore[import-untyped]
    from myanmartools import ZawgyiDetector  # type: ignore[import-untyped]

    return ZawgyiDetector().get_zawgyi_probability, Transliterator.createInstance("Zawgyi-my").transliterate
