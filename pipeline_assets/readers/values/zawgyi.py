"""Burmese typed in the Zawgyi font, which uses Unicode's code points for other letters than Unicode does."""

from collections.abc import Callable
from functools import cache
from typing import cast

import polars as pl

from pipeline_assets.errors import PipelineError

_BURMESE = r"[\x{1000}-\x{109f}]"
_SURE = 0.95
"""A wrong conversion would garble a name, so a text that could be either stays as it is."""


def in_unicode(text: pl.Series) -> pl.Series:
    """Converts each text on its own, since one file may have been typed on several phones."""
    burmese = text.filter(text.str.contains(_BURMESE)).unique()
    if burmese.is_empty():
        return text
    return text.replace({cell: _converter()(cell) for cell in burmese if _detector()(cell) > _SURE})


@cache
def _detector() -> Callable[[str], float]:
    from myanmartools import ZawgyiDetector  # type: ignore[import-untyped]

    return cast(Callable[[str], float], ZawgyiDetector().get_zawgyi_probability)


@cache
def _converter() -> Callable[[str], str]:
    """Left as it is, one farmer's name would be two."""
    try:
        from icu import Transliterator  # type: ignore[import-untyped]
    except ImportError:
        raise PipelineError("A file has Burmese in the Zawgyi font. To read it: pip install pyicu-wheels") from None
    return cast(Callable[[str], str], Transliterator.createInstance("Zawgyi-my").transliterate)
