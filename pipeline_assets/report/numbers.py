"""Values as an owner reads them. Exact numbers keep every digit, so lines add up to their total."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple, TypeGuard

from pipeline_assets.formatting import as_text, printable

Numeric = int | float | Decimal
UNKNOWN = "unknown"
MONEY_WORDS = re.compile(
    r"(?i)(?<![a-z])((?:sub)?total|amount|revenue|sales|paid|net|gross|value|cost|price|money|freight"
    r"|betrag|umsatz|valor|faturamento|importe|montant)(?![a-z])"
)

_CURRENCY = re.compile(r"(\b[A-Z]{3}|[$€£¥₹])$")
_LABEL = re.compile(r"(?i)(^|[_ ])(id|line|year|no)$")
_MOST_EXACT_PLACES = 6
FLOAT_PLACES = 9
"""Further digits depend on the order in which floats were added, and must not decide how a figure is rounded."""


class PartlyKnown(NamedTuple):
    """A total of records of which some lack their value."""

    known: Numeric


class Noted(NamedTuple):
    """A figure in a table, with what it rests on beside it."""

    value: Any
    note: str


def known_part(value: Any) -> Any:
    return value[0] if isinstance(value, PartlyKnown | Noted) else value


def total_of(known: Numeric | None, unknown_records: int) -> Numeric | PartlyKnown | None:
    if not unknown_records:
        return known or 0
    return None if known is None else PartlyKnown(known)


def is_number(value: Any) -> TypeGuard[Numeric]:
    return isinstance(value, Numeric) and type(value) is not bool


def places_for(values: Iterable[Any], heading: str) -> int:
    """The decimal places of a column."""
    numbers = [value for value in values if is_number(value) and math.isfinite(value)]
    needed = max((_places_in(number) for number in set(numbers)), default=0)
    if any(isinstance(number, float) for number in numbers):
        is_small = 0 < max(abs(float(number)) for number in numbers) < 1
        return 1 if heading.endswith("%") else 2 if is_money(heading) or is_small or needed == 2 else 1
    if needed > _MOST_EXACT_PLACES:  # A quotient or a converted unit, whose digits mean nothing.
        return 2
    # An exact number with no unit is most likely money.
    return max(needed, 2) if needed and (is_money(heading) or "," not in heading) else needed


def shown(value: Any, heading: str = "", places: int | None = None) -> str:
    if type(value) is str:
        return value if value.isprintable() else printable(value)
    if isinstance(value, PartlyKnown):
        return f"{shown(value.known, heading, places)} + {UNKNOWN}"
    if isinstance(value, datetime):
        return f"{shown(value.date())} {value:%H:%M}"
    if isinstance(value, date):
        return f"{value.day} {value:%b} {value.year}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not is_number(value):
        return printable(as_text(value))
    if not math.isfinite(value):
        return UNKNOWN
    if isinstance(value, int) and _LABEL.search(heading):
        return str(value)
    value = round(value, FLOAT_PLACES) if isinstance(value, float) else value
    return f"{Decimal(str(value)):z,.{places_for([value], heading) if places is None else places}f}"


def amount(value: Numeric | PartlyKnown | None, unit: str = "", places: int | None = None) -> str:
    """Such as "9,150.50 MZN" or "13.3%", and "unknown" for None."""
    if value is None:
        return UNKNOWN
    if isinstance(value, PartlyKnown):
        return f"{amount(value.known, unit, places)} + {UNKNOWN}"
    number = shown(value, f"Amount, {unit}" if unit else "Amount", places)
    return f"{number}{unit}" if unit in ("", "%") else f"{number} {unit}"


def change(now: Numeric | None, before: Numeric | None) -> str:
    """Such as "12% more than", to stand before the earlier period. Empty where a percentage would mean nothing."""
    if not is_number(now) or not is_number(before) or before <= 0 or now < 0:
        return ""
    percent = round(100 * (float(now) / float(before) - 1))
    return f"{abs(percent):,}% {'more' if percent > 0 else 'less'} than" if percent else "about the same as"


def movement(now: Any, before: Any, unit: str, places: int | None = None) -> str:
    """Such as "▲ 12% from 100". A rate gets no percentage, and nor does a total that is not all known."""
    if before is None:
        return ""
    earlier = amount(before, unit, places).removesuffix(f" {unit}")
    if not is_number(now) or not is_number(before):
        return f"Before: {earlier}"
    if amount(now, unit, places) == amount(before, unit, places):
        return "No change"
    arrow, step = "▲" if now > before else "▼", abs(float(now) - float(before))
    if unit == "%":
        return f"{arrow} from {earlier}"
    percent = round(100 * step / float(before)) if before > 0 and now >= 0 else 0
    return f"{arrow} {percent:,}% from {earlier}" if percent else f"{arrow} from {earlier}"


def split_heading(heading: str) -> tuple[str, str]:
    """Its name and its unit, which is one word."""
    name, _, unit = heading.rpartition(", ")
    return (name, unit) if name and " " not in unit and not unit.isdigit() else (heading, "")


def is_money(heading: str) -> bool:
    """A heading ends in its unit, as in "Paid, MZN"."""
    return bool(_CURRENCY.search(heading) or ("," not in heading and MONEY_WORDS.search(heading)))


def in_words(name: str) -> str:
    """`fct_daily_sales` is "Daily sales"."""
    words = re.sub(r"^(stg|int|dim|fct)_", "", name).replace("_", " ").strip()
    return words[:1].upper() + words[1:]


def short_name(source_file: str) -> str:
    """A file's path without its business's folder."""
    return source_file.partition("/")[2] or source_file


def _places_in(number: Numeric) -> int:
    return 0 if isinstance(number, int) else len(f"{Decimal(str(number)):f}".partition(".")[2].rstrip("0"))
