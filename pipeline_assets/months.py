"""The names of the months."""

import re
from datetime import date

# English, Portuguese, Spanish, Danish, German, French, Dutch and Italian.
_MONTH_NAMES = [
    "jan january janeiro ene enero januar janv janvier januari gennaio",
    "feb february fev fevereiro febrero februar févr février februari febbraio",
    "mar march março marco marzo marts mär mrz märz mars mrt maart",
    "apr april abr abril avr avril aprile",
    "may mai maio mayo maj mei maggio",
    "jun june junho junio juni juin giugno",
    "jul july julho julio juli juil juillet luglio",
    "aug august ago agosto août augustus",
    "sep sept september set setembro septiembre septembre settembre",
    "oct october out outubro octubre okt oktober octobre ottobre",
    "nov november novembro noviembre novembre",
    "dec december dez dezembro dic diciembre dezember déc décembre dicembre",
]
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
MONTH = "|".join(MONTHS)


def month_start(text: str, year: int | None = None) -> date | None:
    """The first day of the month in `Mar 2025`, `Mar-25` or `2025-03`; or in `March`, if the year is given."""
    words = re.findall(r"[^\W\d_]+|\d+", text.lower())
    named, figures = [MONTHS[word] for word in words if word in MONTHS], [w for w in words if w.isdecimal()]
    if len(named) + len(figures) != len(words):
        return None
    match named, sorted(figures, key=len):
        case [month], [] if year:
            return date(year, month, 1)
        case [month], [written] if re.fullmatch(r"(19|20)?\d\d", written):
            return date(int(f"20{written}"[-4:]), month, 1)
        case [], [number, written] if re.fullmatch(r"(19|20)\d\d", written) and 1 <= int(number) <= 12:
            return date(int(written), int(number), 1)
    return None
