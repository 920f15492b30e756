"""OFX and QFX. Version 1 is SGML that leaves its values unclosed, version 2 is XML, and banks mix the two."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from html import unescape

from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.sheets import SET_ASIDE
from pipeline_assets.readers.statements.entries import (
    CUT_OFF,
    NOT_BOOKED,
    Balance,
    Entry,
    Statement,
    amount_of,
    one_line,
)
from pipeline_assets.readers.totals.labels import OPENING
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL

_START = re.compile(r"(?is)(?:\s|<[?!][^>]*>|(?:HTTP/|[\w-]+ ?:)[^<\r\n]*+)*+<OFX[\s>]|\s*OFXHEADER\s*:")
_ENCODING = re.compile(r"""(?i)\bCHARSET\s*:\s*([\w-]+?)(?=COMPRESSION|[^\w-])|<\?xml[^>]*encoding=["']([\w-]+)""")
# A bare < in a name is no tag. What is left open runs to the end, so that no search starts twice.
_TOKEN = re.compile(
    r"<!--.*?(?:-->|\Z)|<(/?[A-Za-z][\w.]*+)(?:\s++[\w:]++=[^<>]*+|\s*+/?)>"
    r"((?:[^<]++|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(?![/!?]|[A-Za-z][\w.]*+\s*+/?>))*+)",
    re.DOTALL,
)
_ESCAPED = re.compile(
    r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|&(?:amp|lt|gt|quot|apos|nbsp|#\d{1,7}|#x[\da-f]{1,6});", re.S | re.I
)
_DATE = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)")
_STATEMENTS = {"STMTRS", "CCSTMTRS", "INVSTMTRS"}
_ENTRIES = {"STMTTRN", "STMTTRNP"}
_ENDS_AN_ENTRY = {
    *_ENTRIES, *_STATEMENTS, *(f"/{tag}" for tag in (*_ENTRIES, *_STATEMENTS)),
    "/BANKTRANLIST", "/BANKTRANLISTP", "LEDGERBAL", "/OFX",
}  # fmt: skip
_NESTED = {"LEDGERBAL", "AVAILBAL", "CURRENCY", "ORIGCURRENCY", "BANKACCTTO", "CCACCTTO"}
"""Their values are told from others of the same name."""
_SIGNS = {
    **dict.fromkeys(["CREDIT", "DEP", "DIRECTDEP", "DIV"], 1),
    **dict.fromkeys(["DEBIT", "CHECK", "FEE", "SRVCHG", "DIRECTDEBIT", "CASH", "POS", "ATM"], -1),
}
_BALANCE_LINE = re.compile(rf"(?i){OPENING}|s ?a ?l ?d ?o(?: final| parcial| em conta| dispon.vel| .{{0,20}}\bdia)?")


@dataclass
class _Element:
    """A statement or an entry, with the first value of each tag in it."""

    tag: str
    line: int
    start: int
    values: dict[str, str] = field(default_factory=dict)
    text: str = ""
    entries: list["_Element"] = field(default_factory=list)

    def __getitem__(self, tag: str) -> str:
        return self.values.get(tag, "")


def knows(start: str) -> bool:
    return bool(_START.match(start))


def declared_encoding(start: str) -> str:
    return "".join(found.groups("")) if (found := _ENCODING.search(start)) else ""


def statements(text: str) -> Iterator[Statement]:
    for element in list(_elements(text)):
        if "DTTRADE" in element.values:
            raise RefusedFile("It is an investment statement, whose trades we don't read. Export its cash as CSV.")
        # A credit union may give all of a member's accounts one number.
        account = f"{element['ACCTID']} {element['ACCTTYPE'].upper().removesuffix('CHECKING')}".strip()
        statement = Statement(
            account, element["CURDEF"].upper(), entries=list(map(_entry, element.entries)), line=element.line
        )
        statement.closing = _closing(element, statement.entries)
        for mend in (_doubt_thousands, _apply_corrections, _set_balances_aside, _take_signs_from_types):
            mend(statement, element.entries)
        yield statement


def _elements(text: str) -> Iterator[_Element]:
    statement = entry = None
    line, counted_to, inside, is_whole = 1, 0, "", False
    for token in _TOKEN.finditer(text):
        tag = (token[1] or "").upper()
        if tag in _ENDS_AN_ENTRY:
            line, counted_to = line + text.count("\n", counted_to, token.start()), token.start()
            if entry:
                entry.text = one_line(text[entry.start : token.start(2) if tag[1:] in _ENTRIES else token.start()])
            entry, inside, is_whole = None, tag * (tag in _NESTED), tag == "/OFX"
            if tag in _ENTRIES:
                if not statement:
                    raise RefusedFile(f"The entry on line {line} is in no statement. Download it again.")
                statement.entries.append(entry := _Element(tag, line, token.start()))
            elif tag in _STATEMENTS or is_whole:
                yield from [statement] if statement else []
                statement = None if is_whole else _Element(tag, line, token.start())
        elif tag in _NESTED or tag[1:] in _NESTED:
            inside = tag * (tag in _NESTED)
        elif (value := token[2]) and (owner := entry or statement) and (value := value.strip()):
            if "&" in value or "<" in value:
                value = _ESCAPED.sub(lambda found: unescape(found[0].lower()) if found[1] is None else found[1], value)
            is_nested = inside and tag in ("BALAMT", "DTASOF", "CURSYM", "ACCTID")
            owner.values.setdefault(f"{inside}.{tag}" if is_nested else tag, value)
        elif tag == "OFX":
            is_whole = False
    if not is_whole:
        raise RefusedFile(CUT_OFF.format("it doesn't end with </OFX>"))


def _entry(element: _Element) -> Entry:
    amount, is_pending = amount_of(element["TRNAMT"]), element.tag == "STMTTRNP" or element["TRNTYPE"].upper() == "HOLD"
    return Entry(
        element.line,
        element.text,
        element["TRNAMT"] if amount is None else amount,
        _day(element["DTPOSTED"] or element["DTUSER"] or element["DTTRAN"]),
        _day(element["DTAVAIL"]),
        one_line(element["NAME"]),
        one_line(element["MEMO"] or element["EXTDNAME"]),
        element["FITID"] or element["REFNUM"] or element["CHECKNUM"],
        element["CURRENCY.CURSYM"].upper(),  # Unlike ORIGCURRENCY, it says that the amount was not converted.
        NOT_BOOKED if is_pending else None,
    )


def _day(moment: str) -> str:
    """As it is written, whatever its time and zone."""
    return "-".join(found.groups()) if (found := _DATE.match(moment)) else moment


def _closing(element: _Element, entries: list[Entry]) -> Balance | None:
    """The ledger balance is often that of the day of the download, and then no end of these entries."""
    amount, day = amount_of(element["LEDGERBAL.BALAMT"]), _day(element["LEDGERBAL.DTASOF"])
    last_day = max((entry.date for entry in entries if not entry.problem), default="")
    try:  # A list that ends at midnight has its balance taken on the next day.
        is_at_the_end = last_day <= day and str(date.fromisoformat(day) - timedelta(1)) <= max(
            last_day, _day(element["DTEND"])
        )
    except (ValueError, OverflowError):
        return None
    return Balance(element.line, "", amount) if amount is not None and is_at_the_end else None


def _doubt_thousands(statement: Statement, elements: list[_Element]) -> None:
    """Beside 12.50, the comma of 1,234 may group thousands. It is left to the rules for any file's numbers."""
    marks = {found[1] for element in elements if (found := re.search(r"([.,])\d\d?$", element["TRNAMT"]))}
    for entry, element in zip(statement.entries, elements, strict=True) if marks else ():
        if (found := re.fullmatch(r"[-+]?[1-9]\d?\d?([.,])\d{3}", element["TRNAMT"])) and found[1] not in marks:
            entry.amount = element["TRNAMT"]


def _take_signs_from_types(statement: Statement, elements: list[_Element]) -> None:
    """Some banks write no signs, or a card's the other way round. That shows in debits that are all above zero."""
    typed = [
        (entry, _SIGNS.get(element["TRNTYPE"].upper()), entry.amount)
        for entry, element in zip(statement.entries, elements, strict=True)
        if isinstance(entry.amount, Decimal) and entry.amount and not entry.problem
    ]
    debits = [amount for _, sign, amount in typed if sign == -1]
    if not debits or min(debits) < 0 or len(debits) <= sum(amount < 0 for _, sign, amount in typed if sign is None):
        return
    is_turned = any(amount < 0 for _, _, amount in typed)
    # One alone may be a fee or a purchase that was paid back.
    types = {element["TRNTYPE"].upper() for element in elements}
    is_lone = len(debits) == 1 and not is_turned and not ("DEBIT" in types and any(sign == 1 for _, sign, _ in typed))
    for entry, sign, amount in typed:
        if is_lone:
            entry.problem = "its type says money out, and its amount money in: expected a sign" if sign == -1 else None
        elif is_turned or sign:
            entry.amount = -amount if is_turned or sign == -1 else amount
        else:
            entry.problem = "the file's amounts have no signs, and this entry's type doesn't say which way it goes"
    statement.closing = None


def _apply_corrections(statement: Statement, elements: list[_Element]) -> None:
    by_id = {entry.reference: entry for entry in reversed(statement.entries)}
    for entry, element in zip(statement.entries, elements, strict=True):
        if not (corrected := element["CORRECTFITID"]) or not (action := element["CORRECTACTION"].upper()):
            continue
        if by_id.get(corrected, entry) is entry:
            entry.problem = "it corrects an entry of another download: expected a download that has them both"
        else:
            by_id[corrected].problem = f"{SET_ASIDE}the bank has corrected it"
            entry.problem = f"{SET_ASIDE}it deletes another entry" if action == "DELETE" else entry.problem


def _set_balances_aside(statement: Statement, _: list[_Element]) -> None:
    """Some banks list balances as entries. One has no amount or no id, or the entries lead from it to another."""
    stated: dict[Decimal, list[Entry]] = {}
    moved = Decimal(0)
    for entry in statement.entries:
        if isinstance(entry.amount, Decimal) and not entry.problem:
            if _BALANCE_LINE.fullmatch(entry.counterparty or entry.description):
                stated.setdefault(entry.amount - moved, []).append(entry)
            else:
                moved += entry.amount
        elif not entry.problem and _BALANCE_LINE.fullmatch(entry.counterparty or entry.description):
            entry.problem = f"{SET_ASIDE}it is a balance"
    start = statement.closing.amount - moved if statement.closing else None
    for opening, entries in stated.items():
        is_borne_out = len(entries) > 1 or opening == start or not (entries[0].amount and entries[0].reference)
        for entry in entries:
            entry.problem = f"{SET_ASIDE}it is a balance" if is_borne_out else DOUBTFUL_TOTAL
