"""A column of dates that a spreadsheet has half misread, because it expected the other order of day and month."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from pipeline_assets.readers.limits import RefusedFile

_WRITTEN = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.]\d\d")
_MANY_DATES = 10


def check_not_turned(values: Sequence[Any]) -> None:
    """It leaves 27/03 as text, since there is no 27th month, and takes 02/03 for the 3rd of February."""
    kinds = set(map(type, values))
    if str not in kinds or not any(issubclass(kind, date) for kind in kinds):
        return
    days = [value for value in values if isinstance(value, date)]
    texts = filter(None, (_WRITTEN.match(value) for value in values if isinstance(value, str)))
    written = [sorted(map(int, found.groups())) for found in texts]
    if not written or any(day <= 12 for _, day in written) or any(day.day > 12 for day in days):
        return
    months = {month for month, _ in written}
    as_read, turned = (sum(getattr(day, part) in months for day in days) for part in ("month", "day"))
    # Over a whole year, every month has both kinds. So many can't all fall on their sides of the 12th by chance.
    if turned > as_read + 1 or (turned >= as_read and min(len(days), len(written)) >= _MANY_DATES):
        raise RefusedFile(
            "Its dates after the 12th are text, and the others have day and month swapped, as when a file is opened "
            "under another country's settings. Send the original file, or enter those dates again."
        )
