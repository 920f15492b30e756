"""What a sheet says of its cells besides their values."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from pipeline_assets.readers.values.currencies import is_currency

SIDES = {"Dr", "Cr"}

Place = tuple[int, int]
"""A row and a column, both from 0."""

_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_ZEROS = re.compile(r"0(?:[- ]?0)+")
_CELL = r"\$?([A-Z]{1,3})\$?(\d+)"
_SUMMARY = r"(?:SUM|AVERAGE|MIN|MAX|COUNTA?|MEDIAN)\(|SUBTOTAL\(\d+,|ROUND\(|,\d\)"


@dataclass
class Markup:
    formats: dict[Place, str] = field(default_factory=dict)
    """Those that change what a number means: `%`, a row of zeros to pad it to, or what follows it, as ` € Dr`."""
    formulas: set[Place] = field(default_factory=set)
    sums: set[Place] = field(default_factory=set)
    """The cells that sum up their own column, by their formula or as a table's totals row."""
    struck: set[Place] = field(default_factory=set)
    without_result: set[Place] = field(default_factory=set)
    merges: list[tuple[Place, Place]] = field(default_factory=list)
    may_be_uncalculated: bool = False
    """The program that wrote it asks for every formula to be worked out on opening."""


@lru_cache(maxsize=1024)
def telling_format(code: str) -> str:
    first = code.split(";")[0]
    if "%" in _LITERAL_TEXT.sub("", first):
        return "%"
    if _ZEROS.fullmatch(zeros := re.sub(r'[\\"]', "", first)):
        return zeros
    words = [_words_in(section) for section in code.split(";")]
    currencies = [word for word in words[0] if is_currency(word)]
    # Where the format has both sides, it only shows the number's own sign.
    sides = [{word.rstrip(".").title() for word in own} & SIDES for own in words]
    side = sides[0] if len(set().union(*sides)) == 1 else ()
    return "".join(f" {word}" for word in (*currencies[:1], *side))


def _words_in(section: str) -> list[str]:
    """What a format prints besides the number: `[$€-407]`, `"Dr"`, `\\R\\$` or a bare `£`."""
    printed = re.sub(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|(\[[^\]]*\]|[_*].|[-#0?,.()+@])', _printed, section)
    return printed.split()


def _printed(found: re.Match[str]) -> str:
    return " " if found[4] else f" {found[3]} " if found[3] is not None else found[1] or found[2] or ""


def sums_own_column(formula: str, place: Place) -> bool:
    """Whether a formula does nothing but add up, or sum up, other cells of its own column, and reverses none."""
    formula = formula.upper().replace(" ", "")
    cells = re.findall(_CELL, formula)
    if not cells or formula.lstrip("=").startswith("-") or re.sub(rf"{_SUMMARY}|{_CELL}|[-+=:,()]", "", formula):
        return False
    is_own = all(column_number(letters) - 1 == place[1] and int(row) - 1 != place[0] for letters, row in cells)
    return is_own and (len(cells) > 1 or "SUM" in formula)


@lru_cache(maxsize=4096)
def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
