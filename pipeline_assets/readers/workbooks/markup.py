"""What a sheet says of its cells besides their values."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

Place = tuple[int, int]
"""A row and a column, both from 0."""

_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_ZEROS = re.compile(r"0(?:[- ]?0)+")
_CELL = r"\$?([A-Z]{1,3})\$?(\d+)"
_SUMMARY = r"(?:SUM|AVERAGE|MIN|MAX|COUNTA?|MEDIAN)\(|SUBTOTAL\(\d+,|ROUND\(|,\d\)"


@dataclass
class Markup:
    formats: dict[Place, str] = field(default_factory=dict)
    """Only those that change what a number means: `%`, or a row of zeros to pad it to."""
    formulas: dict[Place, str] = field(default_factory=dict)
    merges: list[tuple[Place, Place]] = field(default_factory=list)
    may_be_uncalculated: bool = False
    """The program that wrote it asks for every formula to be worked out on opening."""


@lru_cache(maxsize=1024)
def telling_format(code: str) -> str:
    first = code.split(";")[0]
    if "%" in _LITERAL_TEXT.sub("", first):
        return "%"
    return zeros if _ZEROS.fullmatch(zeros := re.sub(r'[\\"]', "", first)) else ""


def sums_own_column(formula: str, place: Place) -> bool:
    """Whether a formula does nothing but add up, or sum up, other cells of its own column."""
    formula = formula.upper().replace(" ", "")
    cells = re.findall(_CELL, formula)
    if not cells or re.sub(rf"{_SUMMARY}|{_CELL}|[-+=:,()]", "", formula):
        return False
    is_own = all(column_number(letters) - 1 == place[1] and int(row) - 1 != place[0] for letters, row in cells)
    return is_own and (len(cells) > 1 or "SUM" in formula)


def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
