"""CAMT.053 statements and CAMT.052 reports, in any version. The entry is the record, however many payments it holds."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pipeline_assets.readers.encoding import BLOCK_BYTES
from pipeline_assets.readers.limits import MAX_XML_DEPTH, RefusedFile
from pipeline_assets.readers.statements.entries import (
    CUT_OFF,
    NOT_BOOKED,
    Balance,
    Entry,
    Statement,
    amount_of,
    one_line,
)

_MESSAGE = re.compile(r"(?i)<(?:[\w.-]+:)?BkToCstmr(?:Stmt|AcctRpt|DbtCdtNtfctn)")
_ENCODING = re.compile(r"""(?i)<\?xml[^>]*encoding=["']([\w-]+)""")
_DECLARATION = re.compile(r"(?i)<\?xml\s[^<>]*>")
_STATEMENTS = ("stmt", "rpt")
_PARTS = {*_STATEMENTS, "bal", "ntry", "ntfctn"}
_SIGNS = {"CRDT": 1, "DBIT": -1}
_UNBOOKED = ("PDNG", "INFO", "FUTR")
_LONGEST_DESCRIPTION = 1_000


class _Stated(NamedTuple):
    code: str
    moment: str
    currency: str
    balance: Balance


def knows(start: str) -> bool:
    return start.lstrip().startswith("<") and bool(_MESSAGE.search(start))


def declared_encoding(start: str) -> str:
    return found[1] if (found := _ENCODING.search(start)) else ""


def statements(text: str) -> Iterator[Statement]:
    """Inside a root of our own, several documents can follow each other, and none can declare an entity."""
    if re.search(r"<!(?i:DOCTYPE|ENTITY)", text):
        raise RefusedFile(
            "It declares XML entities or a document type, as no bank's statement does. Download it again."
        )
    body = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), text)
    reader = _Reader(f"<file>{body}</file>".encode())
    for start in range(0, len(reader.source), BLOCK_BYTES):
        yield from reader.read(start, start + BLOCK_BYTES)


class _Names(dict[str, str]):
    """Each tag without its prefix, in lower case. Versions differ in namespace, and hardly in names."""

    def __missing__(self, tag: str) -> str:
        return self.setdefault(tag, tag.rpartition(":")[2].lower())


class _Reader:
    """Builds the tree as expat goes, and takes each entry out of it at its end, with its place in the file."""

    def __init__(self, source: bytes) -> None:
        self.source, self.tree, self.names = source, TreeBuilder(), _Names()
        self.parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text, parser.CharacterDataHandler = True, self.tree.data
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        self.depth, self.account = 0, ""
        self.starts: list[tuple[int, int]] = []
        self.entries: list[Entry] = []
        self.balances: list[_Stated] = []
        self.finished: list[Statement] = []

    def read(self, start: int, stop: int) -> list[Statement]:
        try:
            self.parser.Parse(self.source[start:stop], stop >= len(self.source))
        except expat.ExpatError as error:
            if self.source.find(b"\n", self.parser.ErrorByteIndex, -len(b"\n</file>")) < 0 and self.depth > 1:
                raise RefusedFile(CUT_OFF.format("its XML breaks off on its last line")) from None
            problem = expat.ErrorString(error.code)
            raise RefusedFile(f"Its XML is malformed at line {error.lineno}: {problem}. Download it again.") from None
        finished, self.finished = self.finished, []
        return finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.tree.start(name := self.names[tag], attributes)
        self.depth += 1
        if self.depth > MAX_XML_DEPTH:
            raise RefusedFile(f"Its XML is nested more than {MAX_XML_DEPTH} deep, which is the limit.")
        if name in _PARTS:
            self.starts.append((self.parser.CurrentLineNumber, self.parser.CurrentByteIndex))

    def _end(self, tag: str) -> None:
        element = self.tree.end(name := self.names[tag])
        self.depth -= 1
        if name == "acct" and len(self.starts) == 1:
            self.account = _account(element, "id")
        if name not in _PARTS:
            return
        (line, start), end = self.starts.pop(), self.parser.CurrentByteIndex
        if name == "ntfctn":
            raise RefusedFile(
                "It is a CAMT.054 notification, whose payments are in the bank's statement too. Download CAMT.053."
            )
        if name in _STATEMENTS:
            self.finished.append(_statement(element, self.entries, self.balances, self.parser.CurrentLineNumber))
            self.entries, self.balances = [], []
        elif len(self.starts) == 1:
            text = one_line(self.source[start : self.source.find(b">", end) + 1].decode())
            if name == "ntry":
                self.entries.append(_entry(element, line, text, self.account))
            elif isinstance(amount := _amount(element), Decimal):
                code, moment = _text(element, "tp").upper(), _text(element, "dt")
                self.balances.append(_Stated(code[:4], moment, _currency(element), Balance(line, text, amount)))
        elif name == "ntry":
            raise RefusedFile(f"The entry on line {line} is in no statement. Download it again.")
        element.clear()


def _statement(element: Element, entries: list[Entry], balances: list[_Stated], last_line: int) -> Statement:
    currency = next((one.currency for one in balances), "") or _text(element, "acct", "ccy").upper()
    own = (one for one in balances if one.currency in ("", currency))
    opening, closing = _ends(sorted(own, key=lambda one: one.moment))
    # Both balances stand above the entries, and the closing one is about what lies above it.
    closing = closing and closing._replace(line=last_line)
    return Statement(
        _account(element, "acct", "id"), currency, _text(element, "id"), opening, closing, entries, last_line
    )


def _account(element: Element, *path: str) -> str:
    return _text(element, *path, "iban") or _text(element, *path, "othr", "id") or _text(element, *path)


def _ends(balances: list[_Stated]) -> tuple[Balance | None, Balance | None]:
    """Of the booked balances. A report during the day, or one page of a statement, has interim ones at its ends."""
    booked = [one for one in balances if one.code in ("ITBD", "CLBD")]
    if openings := [one for code in ("OPBD", "PRCD") for one in balances if one.code == code]:
        booked = [openings[0], *sorted(booked, key=lambda one: (one.moment[:10], one.code == "CLBD"))]
    has_closing = len(booked) > bool(openings)
    return booked[0].balance if openings or len(booked) > 1 else None, booked[-1].balance if has_closing else None


def _entry(element: Element, line: int, text: str, account: str) -> Entry:
    amount, status, value_date = _amount(element), _text(element, "sts").upper(), _text(element, "valdt")[:10]
    problem = NOT_BOOKED if status in _UNBOOKED else None
    if not problem and status not in ("", "BOOK", "BOOKED"):
        problem = "its status is one of the bank's own: expected BOOK or PDNG"
    elif not problem and _text(element, "cdtdbtind").upper() not in _SIGNS:
        problem = "it doesn't say which way the money went: expected CRDT or DBIT"
    payments = list(element.iter("txdtls"))
    names = {_counterparty(element, payment, account) for payment in payments}
    said = (
        _all(element, "ustrd")
        or _all(element, "addtltxinf")
        or one_line(" ".join(_all(one, tag) for one in element.iter("strd") for tag in ("nb", "ref", "addtlrmtinf")))
    )
    remark = _text(element, "addtlntryinf")
    return Entry(
        line,
        text,
        amount,
        _text(element, "bookgdt")[:10] or value_date,
        value_date,
        names.pop() if len(names) == 1 else "",
        (remark or said if len(payments) > 1 else said or remark)[:_LONGEST_DESCRIPTION],
        _reference(element, payments),
        _currency(element),
        problem,
    )


def _counterparty(entry: Element, payment: Element, account: str) -> str:
    """A payment that comes back mostly keeps its first parties. Banks differ, so their accounts have the last word."""
    if (parties := payment.find("rltdpties")) is None:
        return ""
    is_undone = _text(entry, "rvslind").lower() in ("true", "1") or payment.find("rtrinf") is not None
    sides = ("cdtr", "dbtr") if (_text(entry, "cdtdbtind").upper() == "DBIT") != is_undone else ("dbtr", "cdtr")
    accounts = [_account(parties, f"{side}acct", "id") for side in sides]
    for side, theirs in zip(sides, accounts, strict=True):
        is_ours = theirs and theirs == account and accounts[0] != accounts[1]
        # A number in another form, such as an IBAN, may still be our own account's.
        is_another = theirs != account and theirs[:2] == account[:2] and len(theirs) == len(account)
        if not is_ours and (side == sides[0] or is_undone or is_another):
            paths = ((party, *within, "nm") for party in (side, f"ultmt{side}") for within in ((), ("pty",)))
            if name := next(filter(None, (_text(parties, *path) for path in paths)), ""):
                return name
    return ""


def _reference(entry: Element, payments: list[Element]) -> str:
    """The bank's own goes first."""
    paths = [(entry, "acctsvcrref"), (entry, "ntryref")]
    if len(payments) == 1 and (references := payments[0].find("refs")) is not None:
        paths += [(references, "acctsvcrref"), (references, "endtoendid")]
    return next((text for path in paths if (text := _text(*path)) not in ("", "NONREF", "NOTPROVIDED")), "")


def _amount(element: Element) -> Decimal | str:
    amount = amount_of(written := _text(element, "amt"))
    return written if amount is None else -abs(amount) if _text(element, "cdtdbtind").upper() == "DBIT" else amount


def _currency(element: Element) -> str:
    amount = element.find("amt")
    return next((value.upper() for _, value in (amount.items() if amount is not None else ()) if len(value) == 3), "")


def _text(element: Element, *path: str) -> str:
    """Versions wrap a code or a date in more elements or fewer, so this is the first text at any depth."""
    for tag in path:
        if (found := element.find(tag)) is None:
            return ""
        element = found
    while len(element):
        element = element[0]
    return one_line(element.text or "")


def _all(element: Element, tag: str) -> str:
    return one_line(" ".join([found.text or "" for found in element.iter(tag)]))
