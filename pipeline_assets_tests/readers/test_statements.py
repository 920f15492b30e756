"""OFX, CAMT and MT940, as banks write them. All data is synthetic."""

import re
from datetime import date
from decimal import Decimal

import pytest

from benchmarks.statements import Move, camt, mt940, ofx
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.statements.entries import NOT_BOOKED, amount_of
from pipeline_assets_tests.readers.support import tables

MOVES = [
    Move(date(2024, 12, 31), Decimal("1250.00"), "Bäckerei Köhler"),
    Move(date(2025, 1, 2), Decimal("-3.50"), "Café Müller"),
    Move(date(2025, 1, 2), Decimal("-3.50"), "Café Müller"),
]
SAVINGS = {
    "as it is": str.encode,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac lines": lambda text: text.replace("\n", "\r").encode(),
    "with a BOM and a blank line": lambda text: f"\n{text}".encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "tags in lower case": lambda text: re.sub(r"<[^>]*>|(?m:^:6\w+:\w+)", lambda tag: tag[0].lower(), text).encode(),
}


def rows(folder, content, name="download.txt"):
    [(sheet, records)] = tables(folder, content, name)
    return [dict(zip(sheet.header, cells, strict=True), line=line, problem=problem) for line, cells, problem in records]


def picked(folder, content, *names):
    found = [row for row in rows(folder, content) if row["problem"] not in set(ClaimKind)]
    return [tuple(row[name] for name in names) if len(names) > 1 else row[names[0]] for row in found]


def in_ofx(*entries, after=""):
    listed = "".join(f"<STMTTRN><DTPOSTED>20250313{entry}</STMTTRN>" for entry in entries)
    return (
        f"<OFX><STMTRS><CURDEF>BRL<ACCTID>1<BANKTRANLIST><DTEND>20250331{listed}</BANKTRANLIST>{after}</STMTRS></OFX>"
    )


def in_mt940(fields, closing="C250102EUR0,"):
    return f":20:1\n:25:NL00SYNT0000000001EUR\n:28:1\n:60F:C241230EUR0,\n{fields}\n:62F:{closing}\n:86:Thank you\n-\n"


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("form", [ofx, camt, mt940])
def test_every_format_is_one_table_however_it_is_saved(tmp_path, form, saving):
    columns = "account", "currency", "date", "amount", "counterparty", "description", "balance"
    assert picked(tmp_path, SAVINGS[saving](form(MOVES)), *columns) == [
        ("12345", "EUR", str(day), str(amount), name, f"Invoice of {name}", balance)
        for (day, amount, name), balance in zip(MOVES, ["1350.00", "1346.50", "1343.00"], strict=True)
    ]


@pytest.mark.parametrize(("form", "start"), [(ofx, "<STMTTRN>"), (camt, "<Ntry>"), (mt940, ":61:")])
def test_an_entry_has_its_own_line(tmp_path, form, start):
    lines = [number for number, line in enumerate(form(MOVES).splitlines(), 1) if line.startswith(start)]
    assert picked(tmp_path, form(MOVES), "line") == lines


@pytest.mark.parametrize("form", [ofx, camt])
def test_entries_on_one_line_are_still_told_apart(tmp_path, form):
    lines = [row["line"] for row in rows(tmp_path, form(MOVES).replace(">\n", ">").replace("\n<", "<"))]
    assert lines == sorted(set(lines)) and len(lines) >= len(MOVES)


@pytest.mark.parametrize("form", [ofx, camt, mt940])
def test_a_file_that_is_cut_off_never_gives_part_of_a_statement(tmp_path, form):
    whole = form(MOVES[1:])
    for length in range(len(whole) // 3, whole.rindex("93," if form is mt940 else ">"), 7):
        with pytest.raises(RefusedFile, match=r"cut off|don't read"):
            rows(tmp_path, whole[:length], "download.sta")


@pytest.mark.parametrize("form", [ofx, camt, mt940])
def test_a_statement_that_is_in_a_file_twice_counts_once(tmp_path, form):
    assert [amount for amount, problem in picked(tmp_path, form(MOVES) * 2, "amount", "problem") if not problem] == [
        str(move.amount) for move in MOVES
    ]


@pytest.mark.parametrize(
    ("written", "amount"),
    [("-12,5", "-12.5"), ("+1 006,60", "1006.60"), ("1,234.56", "1234.56"), ("1.234,56", "1234.56"), ("-.5", "-0.5"),
     ("00012,", "12"), ("1.234", "1.234"), ("1,2,3", None), ("-", None), ("1e5", None), ("NaN", None),
     ("66.0000000000001", "66")],
)  # fmt: skip
def test_amounts(written, amount):
    assert amount_of(written) == (amount and Decimal(amount))


def test_ofx_names_stay_as_they_are_meant(tmp_path):
    names = ["AT&T &amp; <![CDATA[a &amp; <b>]]>", "Under <5 &#233; &copy;", "<PAYEE><NAME>Ana</NAME></PAYEE>"]
    content = in_ofx(*(f"<TRNAMT>1<!-- <TRNAMT>9 --><MEMO/><NAME>{name}" for name in names))
    assert picked(tmp_path, content, "counterparty") == ["AT&T & a &amp; <b>", "Under <5 é &copy;", "Ana"]


def test_ofx_in_the_code_page_that_it_declares(tmp_path):
    content = ofx([MOVES[0]._replace(name="Łódź")]).replace("1252", "1250").encode("cp1250")
    assert picked(tmp_path, content, "counterparty") == ["Łódź"]


def test_ofx_tells_accounts_and_currencies_apart(tmp_path):
    transfer = "<TRNAMT>-5<BANKACCTTO><ACCTID>9</BANKACCTTO><ORIGCURRENCY><CURSYM>USD</ORIGCURRENCY>"
    content = in_ofx(transfer, "<TRNAMT>-6<CURRENCY><CURSYM>USD</CURRENCY>", after="<ACCTTYPE>CHECKING")
    content += in_ofx("<TRNAMT>5", after="<ACCTTYPE>SAVINGS")
    expected = [("1", "BRL"), ("1", "USD"), ("1 SAVINGS", "BRL")]
    assert picked(tmp_path, content, "account", "currency") == expected


@pytest.mark.parametrize(("day", "balance"), [("20250331", "50"), ("20250401", "50"), ("20250420", ""), ("0", "")])
def test_ofx_has_a_balance_only_if_it_is_of_the_lists_end(tmp_path, day, balance):
    ledger = f"<AVAILBAL><BALAMT>7</AVAILBAL><LEDGERBAL><BALAMT>50<DTASOF>{day}</LEDGERBAL>"
    assert picked(tmp_path, in_ofx("<TRNAMT>5", after=ledger), "balance") == [balance]


@pytest.mark.parametrize(
    ("entries", "amounts"),
    [
        (["DEBIT 5", "CREDIT 7", "XFER 1"], ["-5", "7", None]),
        (["DEBIT 5", "CREDIT -7"], ["-5", "7"]),
        (["DEBIT 5", "DEBIT -6", "CREDIT 7"], ["5", "-6", "7"]),
        (["DEBIT 5"], [None]),
        (["DEP 9", "FEE 5"], ["9", None]),
        (["PAYMENT -9", "FEE 5"], ["-9", "5"]),
        (["CREDIT 9", "POS 4", "ATM 5"], ["9", "-4", "-5"]),
        (["DEBIT 4", "DEBIT 5", "PAYMENT -9"], ["-4", "-5", "9"]),
        (["DEBIT -5", "HOLD -6"], ["-5", None]),
    ],
)
def test_ofx_amounts_go_by_their_signs_unless_no_debit_has_one(tmp_path, entries, amounts):
    content = in_ofx(*("<TRNTYPE>{}<TRNAMT>{}".format(*entry.split()) for entry in entries))
    assert [
        None if problem else amount for amount, problem in picked(tmp_path, content, "amount", "problem")
    ] == amounts


def test_ofx_balances_and_corrected_entries_are_no_payments(tmp_path):
    entries = [
        "<TRNAMT>100<FITID>1<MEMO>SALDO ANTERIOR",
        "<TRNAMT>-9<FITID>2",
        "<TRNAMT>-10<FITID>3<CORRECTFITID>2<CORRECTACTION>REPLACE",
        "<TRNAMT>90<FITID>4<NAME>Saldo do dia",
        "<TRNAMT> . <FITID>0<MEMO>SALDO DIA",
        "<TRNAMT>-20<FITID>3<NAME>Saldo fattura 12",
    ]
    found = picked(tmp_path, in_ofx(*entries), "amount", "problem")
    assert [amount for amount, problem in found if not (problem or "").startswith("set aside")] == ["-10", "-20"]


def test_mt940_dates_signs_and_wrapped_lines(tmp_path):
    fields = (
        ":61:2501021231RCR5,NTRFours//banks\n:86:At 13\n:25:37 sharp\n"
        ":61:2412310102RD\n6,5N051NONREF\n:\n86:/CNTP/NL00/SYNTNL2A/Ana de\n Boer///REMI/USTD//Rent/\n"
        ":61:250230    DN7NMSC0123456789      J. Jansen\n"
        ":61:2501X"
    )
    columns = "account", "date", "value_date", "amount", "counterparty", "description", "reference"
    *entries, broken = picked(tmp_path, in_mt940(fields), *columns, "problem")
    assert [entry[:-1] for entry in entries] == [
        ("NL00SYNT0000000001", "2024-12-31", "2025-01-02", "-5", "", "At 13 :25:37 sharp", "banks"),
        ("NL00SYNT0000000001", "2025-01-02", "2024-12-31", "6.5", "Ana de Boer", "Rent", ""),
        ("NL00SYNT0000000001", "2025-02-28", "2025-02-28", "-7", "J. Jansen", "", "0123456789"),
    ]
    assert "is no entry" in broken[-1]


@pytest.mark.parametrize(
    ("details", "said"),
    [
        ("000+20Rent+32Ana", ("Ana", "Rent")),
        ("Tel+49 30", ("", "Tel+49 30")),
        ("NAAM: Ana\nOMSCHRIJVING: Huur", ("Ana", "NAAM: Ana OMSCHRIJVING: Huur")),
        (f"{'x' * 61} Bak\nery\nLtd", ("", f"{'x' * 61} Bakery Ltd")),
    ],
)
def test_mt940_details(tmp_path, details, said):
    assert picked(tmp_path, in_mt940(f":61:250102C0,NTRF\n:86:{details}"), "counterparty", "description") == [said]


def party(side, name, account=""):
    return f"<{side}><Nm>{name}</Nm></{side}><{side}Acct><Id><IBAN>{account}</IBAN></Id></{side}Acct>"


@pytest.mark.parametrize(
    ("parties", "after", "name"),
    [
        (party("Dbtr", "Ana") + party("Cdtr", "We"), "<RtrInf/>", "Ana"),
        (party("Dbtr", "We", "12345") + party("Cdtr", "Ana"), "<RtrInf/>", "Ana"),
        (party("Cdtr", "Ana"), "<RtrInf/>", "Ana"),
        (party("Dbtr", "Ana", "12999"), "", "Ana"),
        (party("Dbtr", "We"), "", ""),
        (party("UltmtCdtr", "Ana"), "", "Ana"),
    ],
    ids=range(6),
)
def test_camt_names_the_other_party_of_a_debit(tmp_path, parties, after, name):
    content = re.sub("<RltdPties>.*", f"<RltdPties>{parties}</RltdPties>{after}", camt(MOVES[1:2]))
    assert picked(tmp_path, content, "counterparty") == [name]


def test_mt940_in_swifts_envelope_and_with_no_line_ends(tmp_path):
    plain = mt940(MOVES[:1])
    for content in (f"\x01{{1:F01}}{{2:O940}}{{4:{plain.rstrip()}}}{{5:}}\x03", plain.replace("\n", "@@")):
        assert picked(tmp_path, content, "amount", "counterparty") == [("1250.00", "Bäckerei Köhler")]


@pytest.mark.parametrize(
    ("codes", "claims"), [("PRCD CLBD", 2), ("ITBD ITBD", 2), ("ITBD CLBD", 2), ("OPAV CLBD", 0), ("OPBD CLAV", 0)]
)
def test_camt_takes_booked_balances_alone(tmp_path, codes, claims):
    content = re.sub("OPBD|CLBD", lambda found: codes.split()[found[0] == "CLBD"], camt(MOVES[:1]))
    found = rows(tmp_path, content)
    assert [row["balance"] for row in found] == (["100.00", "1350.00", "1350.00"] if claims else ["1350.00"])


def test_camt_in_a_later_version_with_prefixes_a_reversal_and_a_pending_entry(tmp_path):
    content = camt(MOVES[1:]).replace("<Sts>BOOK", "<RvslInd>true</RvslInd><Sts><Cd>BOOK</Cd>", 1)
    content = content.replace("<Sts>BOOK", "<Sts><Cd>PDNG</Cd>").replace("<Cdtr><Nm>", "<Dbtr><Pty><Nm>")
    content = (
        content.replace("</Nm></Cdtr>", "</Nm></Pty></Dbtr>")
        .replace("Stmt>", "Rpt>")
        .replace("CstmrRpt", "CstmrAcctRpt")
    )
    found = picked(tmp_path, re.sub(r"<(/?)(?=\w)", r"<\1ns2:", content), "amount", "counterparty", "problem")
    assert found == [("-3.50", "Café Müller", None), ("-3.50", "", NOT_BOOKED)]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (camt(MOVES).replace("<Document", '<!DOCTYPE d [<!ENTITY a "b">]><Document'), "entities"),
        (camt(MOVES).replace("Köhler", "&co;"), "malformed at line"),
        (camt(MOVES).replace("Stmt>", "Ntfctn>").replace("CstmrNtfctn", "CstmrDbtCdtNtfctn"), "CAMT.054"),
        (mt940(MOVES[:2]) + mt940(MOVES), "repeats entries"),
        (mt940(MOVES).replace(":60F:", ":34F:"), "MT942"),
        (in_ofx(after="<BUYSTOCK><DTTRADE>20250313<TOTAL>-5</BUYSTOCK>"), "investment"),
        ("<OFX><SONRS><CODE>15500</SONRS></OFX>", "no statement"),
        ("!Type:Bank\nD03/13/2025\nT-1,200.50\n^\n", "QIF"),
        ("<?xml version='1.0'?><Document><CstmrCdtTrfInitn/></Document>", "XML"),
        ("01,SYNTH,SYNTH,250313,0800,1,,,2/\n02,SYNTH,,1,250313,,USD,2/\n", "BAI2"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_what_is_no_statement_is_refused_by_name(tmp_path, content, reason):
    with pytest.raises(RefusedFile, match=reason):
        rows(tmp_path, content)


def test_a_table_that_quotes_a_statement_is_still_a_table(tmp_path):
    content = 'Date,Message\n2025-03-13,"<OFX>"\n2025-03-14,"\n:20:1\n:25:2\n:60F:C250301EUR1,"\n'
    assert tables(tmp_path, content)[0][0].header == ("Date", "Message")


def test_an_mt940_entry_valued_long_ago_is_booked_in_its_statement_and_names_the_payer(tmp_path):
    fields = ":61:2406300102C5,NTRFNONREF\n:86:/ORDP//NAME/Payer Ltd/BENM//NAME/Our Own BV/REMI/Interest"
    content = in_mt940(fields, "C250102EUR5,")
    assert picked(tmp_path, content, "date", "counterparty") == [("2025-01-02", "Payer Ltd")]
