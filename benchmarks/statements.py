"""Synthetic bank statements in each format, and how long they take to load."""

import random
import shutil
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, NamedTuple

from benchmarks.data import FIRST_DAY, Writer

if TYPE_CHECKING:
    from benchmarks.__main__ import Bench

OPENING = Decimal("100.00")
_ROWS_ON_A_PAGE = 45


class Move(NamedTuple):
    day: date
    amount: Decimal
    name: str


def moves(count: int, seed: int = 7) -> list[Move]:
    """Over a year."""
    draw = random.Random(seed).randrange
    return [
        Move(FIRST_DAY + timedelta(365 * n // count), Decimal(draw(-9_000, 9_900) or 1) / 100, f"Payee {draw(900)}")
        for n in range(count)
    ]


def ofx(entries: Sequence[Move], opening: Decimal | None = OPENING, account: str = "12345") -> str:
    """Version 1, with ids that start again in each download."""
    lines = "".join(
        f"<STMTTRN>\n<TRNTYPE>{'DEBIT' if amount < 0 else 'CREDIT'}\n<DTPOSTED>{day:%Y%m%d}233000[-5:EST]\n"
        f"<TRNAMT>{amount:.2f}\n<FITID>{number}\n<NAME>{name}\n<MEMO>Invoice of {name}\n</STMTTRN>\n"
        for number, (day, amount, name) in enumerate(entries)
    )
    last = f"{max((entry.day for entry in entries), default=FIRST_DAY):%Y%m%d}"
    ledger = "" if opening is None else f"<LEDGERBAL><BALAMT>{_closing(opening, entries)}<DTASOF>{last}</LEDGERBAL>"
    return (
        "OFXHEADER:100\nDATA:OFXSGML\nVERSION:102\nENCODING:USASCII\nCHARSET:1252\n\n<OFX><BANKMSGSRSV1><STMTTRNRS>\n"
        f"<STMTRS><CURDEF>EUR<BANKACCTFROM><ACCTID>{account}<ACCTTYPE>CHECKING</BANKACCTFROM>\n"
        f"<BANKTRANLIST><DTEND>{last}\n{lines}</BANKTRANLIST>{ledger}</STMTRS>\n</STMTTRNRS></BANKMSGSRSV1></OFX>\n"
    )


def mt940(entries: Sequence[Move], opening: Decimal = OPENING, account: str = "12345") -> str:
    """A statement for each day."""

    def figure(amount: Decimal, between: str = "") -> str:
        return f"{'D' if amount < 0 else 'C'}{between}{abs(amount):.2f}".replace(".", ",")

    def statement(day: date, own: list[Move], opening: Decimal) -> str:
        lines = "".join(
            f":61:{day:%y%m%d%m%d}{figure(amount)}NTRFNONREF\n:86:166?00TRANSFER?20Invoice of {name}\n?32{name}\n"
            for _, amount, name in own
        )
        first, last = (figure(end, f"{day:%y%m%d}EUR") for end in (opening, _closing(opening, own)))
        return f":20:SYNTHETIC\n:25:{account}\n:28C:{day:%j}/1\n:60F:{first}\n{lines}:62F:{last}\n-\n"

    return _by_day(entries, opening, statement)


def camt(entries: Sequence[Move], opening: Decimal = OPENING, account: str = "12345") -> str:
    """A statement for each day."""

    def figure(amount: Decimal) -> str:
        return f'<Amt Ccy="EUR">{abs(amount):.2f}</Amt><CdtDbtInd>{"DBIT" if amount < 0 else "CRDT"}</CdtDbtInd>'

    def entry(day: date, amount: Decimal, name: str) -> str:
        party = "Cdtr" if amount < 0 else "Dbtr"
        return (
            f"<Ntry>{figure(amount)}<Sts>BOOK</Sts>\n<BookgDt><Dt>{day}</Dt></BookgDt><ValDt><Dt>{day}</Dt></ValDt>\n"
            "<BkTxCd><Domn><Cd>PMNT</Cd></Domn></BkTxCd><NtryDtls><TxDtls>\n"
            f"<RltdPties><{party}><Nm>{name}</Nm></{party}></RltdPties>\n"
            f"<RmtInf><Ustrd>Invoice of {name}</Ustrd></RmtInf></TxDtls></NtryDtls></Ntry>\n"
        )

    def statement(day: date, own: list[Move], opening: Decimal) -> str:
        balances = "".join(
            f"<Bal><Tp><CdOrPrtry><Cd>{code}</Cd></CdOrPrtry></Tp>{figure(end)}<Dt><Dt>{day}</Dt></Dt></Bal>\n"
            for code, end in (("OPBD", opening), ("CLBD", _closing(opening, own)))
        )
        lines = "".join(entry(*one) for one in own)
        return f"<Stmt><Id>{day}</Id><Acct><Id><IBAN>{account}</IBAN></Id></Acct>\n{balances}{lines}</Stmt>\n"

    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02">\n'
        f"<BkToCstmrStmt>\n{_by_day(entries, opening, statement)}</BkToCstmrStmt></Document>\n"
    )


def pdf(pages: Sequence[Sequence[Sequence[str]]], places: Sequence[int] = (40, 125, -380, -470, -560)) -> bytes:
    """Each page is rows of cells, in Courier. A cell starts at its place, or ends there if that is below zero."""
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>"]
    for rows in pages:
        stream = "\n".join(
            f"BT /F1 10 Tf {x if x > 0 else -x - 6 * len(cell)} {810 - 14 * number} Td ({cell}) Tj ET"
            for number, row in enumerate(rows)
            for x, cell in zip(places, row, strict=False)
            if cell
        )
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
        resources = "/MediaBox [0 0 595 842] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {resources} /Contents {len(objects)} 0 R >>")
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>"
    parts = ["%PDF-1.4\n", *(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))]
    *offsets, end = accumulate(map(len, parts))
    table = f"xref\n0 {len(parts)}\n0000000000 65535 f \n" + "".join(f"{at:010} 00000 n \n" for at in offsets)
    return f"{''.join(parts)}{table}trailer\n<< /Size {len(parts)} /Root 1 0 R >>\nstartxref\n{end}\n%%EOF\n".encode()


def printed(entries: Sequence[Move]) -> bytes:
    """With a running balance that is carried from page to page."""
    pages, balance = [], OPENING
    for start in range(0, len(entries), _ROWS_ON_A_PAGE):
        rows = [["", "Brought forward" if start else "Opening balance", "", "", f"{balance:,.2f}"]]
        for day, amount, name in entries[start : start + _ROWS_ON_A_PAGE]:
            sides = [f"{abs(amount):,.2f}", ""][:: 1 if amount < 0 else -1]
            rows.append([f"{day:%d %b %Y}", f"Card payment to {name}", *sides, f"{(balance := balance + amount):,.2f}"])
        label = "Carried forward" if start + _ROWS_ON_A_PAGE < len(entries) else "Closing balance"
        header = ["Date", "Description", "Paid out", "Paid in", "Balance"]
        pages.append([["Synthetic Bank"], [], header, *rows, ["", label, "", "", f"{balance:,.2f}"]])
    return pdf(pages)


def _closing(opening: Decimal, entries: Sequence[Move]) -> Decimal:
    return opening + sum(entry.amount for entry in entries)


def _by_day(entries: Sequence[Move], opening: Decimal, statement: Callable[[date, list[Move], Decimal], str]) -> str:
    days = [(day, list(own)) for day, own in groupby(entries, lambda entry: entry.day)] or [(FIRST_DAY, [])]
    openings = accumulate((own for _, own in days), _closing, initial=opening)
    return "".join(statement(day, own, start) for (day, own), start in zip(days, openings, strict=False))


def _write(writer: Writer, form: Callable[[Sequence[Move]], str | bytes], count: int, name: str) -> None:
    content = form(moves(count))
    (writer.materials.parent / name).write_bytes(content.encode() if isinstance(content, str) else content)


def statements(bench: "Bench") -> None:
    """Each at a tenth of its size too, to show how the time grows."""
    forms = [(ofx, "ofx", 100_000), (camt, "xml", 100_000), (mt940, "sta", 100_000), (printed, "pdf", 4_500)]
    for (form, suffix, most), share in ((form, share) for form in forms for share in (0.1, 1)):
        for folder in ("businesses", "materials", "warehouse"):
            shutil.rmtree(bench.home / folder, ignore_errors=True)
        count = round(most * share * bench.scale)
        size = f"{count // _ROWS_ON_A_PAGE:,} pages" if form is printed else f"{count:,} entries"
        bench.write(_write, form, count, name := f"statement.{suffix}")
        bench.time(f"bank: new from {size} in {name}", f"pipeline new bank --from {name}")
        bench.time(f"bank: load {size} in {name}", "pipeline run bank --no-reports")
