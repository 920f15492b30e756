"""What every format of statement is read into."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from pipeline_assets.readers.sheets import SET_ASIDE

NOT_BOOKED = f"{SET_ASIDE}the bank has not booked it"
CUT_OFF = "It is cut off: {}. Download it again."

_PLACES = 8
"""Any more are the noise of a bank's floating point."""
_AMOUNT = re.compile(r"([-+]?)(\d{1,20}|\d{1,3}(?:([., '])\d{3})(?:\3\d{3}){0,5}|)(?:(?!\3)[.,](\d{0,20}))?", re.ASCII)


@dataclass(slots=True)
class Entry:
    line: int
    text: str
    amount: Decimal | str
    """Money in is above zero. One that can't be read stays as it is written, and so does a date."""
    date: str = ""
    value_date: str = ""
    counterparty: str = ""
    description: str = ""
    reference: str = ""
    currency: str = ""
    """Where the entry names one of its own."""
    problem: str | None = None


class Balance(NamedTuple):
    line: int
    text: str
    amount: Decimal
    is_between_pages: bool = False


@dataclass
class Statement:
    """One account's entries, from one balance to the next. A file may hold several."""

    account: str = ""
    currency: str = ""
    number: str = ""
    opening: Balance | None = None
    closing: Balance | None = None
    entries: list[Entry] = field(default_factory=list)
    line: int = 1
    lacks_a_page: bool = False


def amount_of(text: str) -> Decimal | None:
    """These formats have no thousands marks, so a lone point or comma is the decimal one. Some banks write both."""
    found = _AMOUNT.fullmatch(text)
    if not found or not (found[2] or found[4]):
        return None
    sign, whole, grouping, fraction = found.groups("")
    amount = Decimal(f"{sign}{whole.replace(grouping, '') or 0}.{fraction}")
    return round(amount, _PLACES) if len(fraction) > _PLACES else amount


def one_line(text: str) -> str:
    return " ".join(text.split())
