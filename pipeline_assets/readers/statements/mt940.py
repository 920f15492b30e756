"""MT940, with or without SWIFT's envelope. Banks agree on the start of each field, and on little else."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import lru_cache
from itertools import chain, pairwise

from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.statements.entries import CUT_OFF, Balance, Entry, Statement, amount_of, one_line

_LINE_START = r"(?:^[ \x01]*+|(?<=@@)|(?<=\{4:))"
_START = re.compile(rf"(?ims)[^\",;\t]{{0,500}}?{_LINE_START}:2[05]:.{{0,500}}?{_LINE_START}:(?:28C?|60[FM]?|61|34F):")
# A time that is wrapped onto a new line, as :25:37, looks like a tag. A tag of that look is followed by its next.
_TAG = re.compile(
    rf"(?im){_LINE_START}(:\n?)(6[0-2][FM]?|6[45]|86|NS|34F|13D|90[CD]"
    r"|2[0158][A-Z]?(?=:(?:(?!\d\d\b)|[^\n@]{0,99}[\s@]{1,9}:(?:2[158]|60|NS)[A-Z]?:)))\n?:"
)
_AMOUNT = r"([\d.,]+)"
_BALANCE = re.compile(rf"(?i)\s*([CD]) ?\d{{6}} ?([A-Z]{{3}})? *{_AMOUNT}")
_BALANCE_DAY = re.compile(r"\d{6}")
_ENTRY = re.compile(rf"(?is)\s*(\d{{6}})(\d{{4}})? *+([RE]?[CD])[A-Z]?\s*+{_AMOUNT}[^\n]{{0,4}}([^\n]*)(.*)", re.ASCII)
_SIGNS = {"C": 1, "D": -1, "RC": -1, "RD": 1}
"""RC takes a credit back, so the money goes out."""
_END_OF_MESSAGE = re.compile(r"\n(?:-(?:[}\x03]|XXX|\s*$)|\{1:|\$\s*$).*", re.DOTALL | re.MULTILINE)
_NUMBERED = re.compile(r"(?:\w{0,4}(?=[?>~<^])|\d{3})([?>~<^+])\d\d")
_FULL_PART = 27
_FULL_LINE = re.compile(r"(?m)^(.{65})\n")
_NAMED = re.compile(r"\bNAAM: (.+?)(?= (?:OMSCHRIJVING|KENMERK|MACHTIGING|IBAN|BIC):|$)", re.IGNORECASE)
_NAME = re.compile(r"/NAME/([^/]*)")
_CODED = re.compile(
    r"/(NAME|REMI|CNTP|TRTP|IBAN|BIC|EREF|MARF|CSID|PREF|RTRN|ORDP|BENM|ADDR|ISDT|PURP|ULT[BCD]|ID|ACCW|SWOC|SWOD)/"
)


def knows(start: str) -> bool:
    return bool(_START.match(start.lstrip()))


def declared_encoding(start: str) -> str:
    return ""


def statements(text: str) -> Iterator[Statement]:
    """Some banks mark both balances of a whole statement as intermediate, so the first page must show the habit."""
    is_paged = False
    for page, following in pairwise(chain(_pages(text), [None])):
        if page and page.opening and page.closing:
            is_paged = page.closing.is_between_pages and (is_paged or not page.opening.is_between_pages)
            goes_on = following and following.opening and following.opening.amount == page.closing.amount
            page.lacks_a_page = is_paged and not goes_on
        yield from filter(None, [page])


def _pages(text: str) -> Iterator[Statement]:
    statement, details = Statement(), list[list[str]]()
    for line, tag, content, written in _fields(text):
        has_begun = statement.opening or statement.entries or statement.closing
        if (tag in ("20", "25", "60") and has_begun) or (tag == "61" and statement.closing):
            yield _finished(statement, details)
            statement, details = Statement(statement.account, statement.currency), []
        if tag == "25":
            statement.account, statement.currency = one_line(content.strip().partition("\n")[0]).lstrip("/"), ""
        elif tag == "28":
            statement.number = content.strip()
        elif tag in ("60", "62"):
            balance, currency = _balance(line, content, written)
            statement.currency = currency or statement.currency
            statement.opening, statement.closing = (balance, None) if tag == "60" else (statement.opening, balance)
        elif tag == "61":
            statement.entries.append(_entry(line, content, written))
            details.append([])
        elif tag in ("86", "NS") and statement.entries and not statement.closing:
            details[-1].append(written)
        elif tag in ("34", "90"):
            raise RefusedFile("It is an MT942 interim report, whose entries are not final. Download MT940.")
    if statement.opening or statement.closing or statement.entries:
        yield _finished(statement, details)
    elif statement.account:
        raise RefusedFile(CUT_OFF.format("its last statement has no balance"))


def _fields(text: str) -> Iterator[tuple[int, str, str, str]]:
    """The line of each, its tag without the letter, its content, and all of it as it is written."""
    line, counted_to = 1, 0
    for found, following in pairwise(chain(_TAG.finditer(text), [None])):
        if found:
            line, counted_to = line + text.count("\n", counted_to, found.start()), found.start()
            written = text[found.start(1) : following.start() if following else None].replace("@@", "\n")
            written = _END_OF_MESSAGE.sub("", written).rstrip()
            yield line, found[2][:2].upper(), written[found.end() - found.start(1) :], written


def _balance(line: int, content: str, written: str) -> tuple[Balance, str]:
    if not (found := _BALANCE.match(content)) or (amount := amount_of(found[3])) is None:
        raise RefusedFile(f"The balance on line {line} can't be read: it is cut off or damaged. Download it again.")
    is_between_pages = written.split(":")[1].strip().upper().endswith("M")
    return Balance(line, written, amount * _SIGNS[found[1].upper()], is_between_pages), (found[2] or "").upper()


def _entry(line: int, content: str, written: str) -> Entry:
    found = _ENTRY.match(content)
    if not found or (amount := amount_of(found[4])) is None or found[3].upper() not in _SIGNS:
        return Entry(line, written, "", problem="the line is no entry: expected a date, C, D, RC or RD, and an amount")
    ours, _, banks = found[5].partition("//")
    ours, _, name = ours.strip().partition("  ")  # Rabobank puts the name after the reference, in a column of its own.
    booked, valued = _dates(found[1], found[2])
    reference = next((text for text in (banks.strip(), ours) if text.upper() not in ("", "NONREF")), "")
    return Entry(line, written, amount * _SIGNS[found[3].upper()], booked, valued, one_line(name), found[6], reference)


@lru_cache(maxsize=4096)
def _dates(valued: str, booked: str | None) -> tuple[str, str]:
    """The day of booking has no year. It is in the one that puts it nearest to the value date."""
    year = int(valued[:2])
    if not (value_date := _date(year + (1900 if year >= 80 else 2000), valued[2:])):
        return valued, valued
    days = filter(None, (_date(value_date.year + shift, booked) for shift in (0, -1, 1) if booked))
    return str(min(days, key=lambda day: abs(day - value_date), default=value_date)), str(value_date)


def _date(year: int, month_and_day: str) -> date | None:
    """Interest runs on months of 30 days, so banks value entries on 30 February."""
    month, day = int(month_and_day[:2]), int(month_and_day[2:])
    if not (1 <= month <= 12 and 1 <= day <= max(30, last := monthrange(year, month)[1])):
        return None
    return date(year, month, min(day, last))


def _finished(statement: Statement, details: list[list[str]]) -> Statement:
    if statement.opening and not statement.closing:
        raise RefusedFile(CUT_OFF.format(f"the statement from line {statement.opening.line} has no closing balance"))
    if statement.currency:  # Then the account is the same in a format that gives the two apart.
        statement.account = statement.account.removesuffix(statement.currency).rstrip(" /")
    for entry, fields in zip(statement.entries, details, strict=True):
        entry.text = "\n".join([entry.text, *fields])
        is_paid_in = isinstance(entry.amount, Decimal) and entry.amount > 0
        name, description = _described("\n".join([field.split(":", 2)[2] for field in fields]), is_paid_in)
        if entry.date != entry.value_date:
            entry.date = _within(statement, entry.date)
        entry.counterparty, entry.description = (
            one_line(name) or entry.counterparty,
            one_line(description or entry.description),
        )
    return statement


def _within(statement: Statement, booked: str) -> str:
    """An entry that is valued over half a year back seems to be booked a year before its statement."""
    days = (_BALANCE_DAY.search(balance.text) for balance in (statement.opening, statement.closing) if balance)
    ends = [_dates(found[0], None)[0] for found in days if found]
    later = str(_date(int(booked[:4]) + 1, booked[5:7] + booked[8:]))
    return later if len(ends) == 2 and booked < ends[0] <= later <= ends[1] else booked


def _described(details: str, is_paid_in: bool) -> tuple[str, str]:
    """The counterparty and the description. German and Polish banks number their parts, and Dutch ones name them."""
    unwrapped = details.replace("\n", "")
    if found := _NUMBERED.match(unwrapped):
        parts = _by_label(re.split(rf"[{re.escape(found[1])}](\d\d)", unwrapped.removesuffix(found[1])))
        purpose = _unwrapped([text for number, text in parts.items() if number[0] in "26"])
        return _unwrapped([parts.get("32", ""), parts.get("33", "")]), purpose or parts.get("00", "")
    if unwrapped.startswith("/") and (parts := _by_label(_CODED.split(unwrapped))):
        _, _, other_party = unwrapped.partition("/ORDP/" if is_paid_in else "/BENM/")
        name = next(iter(_NAME.findall(other_party)), parts.get("NAME"))
        name = name or "".join(parts.get("CNTP", "").split("/")[2:3])
        return name.strip("/"), re.sub(r"^(?:USTD/|STRD/CUR)/", "", parts.get("REMI", "")).strip("/") or unwrapped
    details = _FULL_LINE.sub(r"\1", details)  # A full line may end within a word.
    return found[1] if (found := _NAMED.search(one_line(details))) else "", details


def _unwrapped(parts: list[str]) -> str:
    """A part that is full may end within a word."""
    return "".join([part if len(part) >= _FULL_PART else f"{part} " for part in parts]).rstrip()


def _by_label(split: list[str]) -> dict[str, str]:
    return dict(zip(split[1::2], split[2::2], strict=True))
