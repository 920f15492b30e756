"""A column of dates that a spreadsheet has half misread, because it expected the other order of day and month."""

import re
from collections.abc import Sequence

import polars as pl

from pipeline_assets.readers.limits import RefusedFile

_AS_WRITTEN = re.compile(r"^ *(\d\d?)[-/.](\d\d?)[-/.]\d\d", re.MULTILINE)
_AS_READ = re.compile(r"^\d{4}-(\d\d)-(\d\d)", re.MULTILINE)
"""A workbook's dates have this form too."""
_SAMPLE = 200
_MANY_DATES = 10


def check_not_turned(records: pl.DataFrame, cells: Sequence[str]) -> None:
    """It leaves 27/03 as text, since there is no 27th month, and takes 02/03 for the 3rd of February."""
    if records.height < 2:
        return
    rows = [records.row(at, named=True) for at in (0, records.height // 2, -1)]
    for name in cells:
        if _AS_WRITTEN.search(some := "\n".join(row[name] or "" for row in rows)) or _AS_READ.search(some):
            sample = records[name].gather_every(-(-records.height // _SAMPLE))
            if _is_turned("\n".join(filter(None, sample.to_list()))):
                raise RefusedFile(
                    "Its dates after the 12th are as they were typed, and the others have day and month swapped, as "
                    "when a spreadsheet opens a file under another country's settings. Send the original file, or "
                    "enter those dates again."
                )


def _is_turned(dates: str) -> bool:
    if not (_AS_READ.search(dates) and _AS_WRITTEN.search(dates)):
        return False
    written = [sorted(map(int, parts)) for parts in _AS_WRITTEN.findall(dates)]
    read = [tuple(map(int, parts)) for parts in _AS_READ.findall(dates)]
    if any(day <= 12 for _, day in written) or any(day > 12 for _, day in read):
        return False
    months = {month for month, _ in written}
    as_read, turned = (sum(part in months for part in parts) for parts in zip(*read, strict=True))
    # Over a whole year, every month has both kinds. So many can't all fall on their sides of the 12th by chance.
    return turned > as_read + 1 or (turned >= as_read and min(len(read), len(written)) >= _MANY_DATES)
