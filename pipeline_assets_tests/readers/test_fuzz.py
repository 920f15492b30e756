"""Whatever the bytes, the parsers that are our own give records or a refusal, in time that grows with their size."""

import random
import time

import pytest

from benchmarks.statements import camt, moves, mt940, ofx, pdf, printed
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets_tests.readers.support import tables

SEEDS = {
    "ofx": ofx(moves(3)).encode(),
    "xml": camt(moves(3)).encode(),
    "sta": mt940(moves(3)).encode(),
    "pdf": printed(moves(3)),
    "csv": b'Date;Item;Amount\r\n13.03.2025;"Rye; ""dark""\nloaf";4,50\n14.03.2025;Bun;6\nTotal;;10,50\n',
    "json": b'{"rows": [{"a": 1.5, "b": {"c": [{"d": null}]}}, {"a": "x"}]}',
}
PIECES = [*(bytes([byte]) for byte in b'<>/&:",;.-\n\r\t \0\xff\xc3'), b"9" * 30, b"&#99999999;", b"<![CDATA[", b"<!--"]
CELLS = ["", "", "", "13/03", "2 Jan", "29 Feb", "01/02/2025", "12.05", "1,000.00", "7", "CR", "-", "$", "Rye", "Date"]
CELLS += ["Total", "Opening balance", "Closing balance", "Carried forward", "March 2025", "0000-00-00", "Tea 4.00"]
RUNS = ["<", "<A", "<A B=", "<!--", "<![CDATA[", "<?xml ", "&", " ", "\n", "1", "1,", "@@", "/NAME/", "?20", "a:"]
ROUNDS = [25, pytest.param(300, marks=pytest.mark.long)]


def read_or_refuse(folder, content, suffix):
    try:
        found = tables(folder, content, f"file.{suffix}")
    except RefusedFile as refusal:
        assert str(refusal).endswith(".")
        return False
    for sheet, records in found:
        lines = [line for line, _, _ in records]
        assert lines == sorted(set(lines)) and all(len(cells) == len(sheet.header) for _, cells, _ in records)
    return True


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("suffix", SEEDS)
def test_a_damaged_file(tmp_path, suffix, rounds):
    draw, outcomes = random.Random(suffix), set()
    for _ in range(rounds):
        content = SEEDS[suffix]
        for _ in range(draw.choice([1, 1, 5])):
            at, other, size = draw.randrange(len(content)), draw.randrange(len(content)), draw.choice([0, 1, 4, 40])
            piece = draw.choice([b"", b"7", draw.choice(PIECES), content[other : other + 40]])
            content = content[:at] + piece + content[at + size :] or b" "
        outcomes.add(read_or_refuse(tmp_path, content, suffix))
    assert True in outcomes


@pytest.mark.parametrize("rounds", ROUNDS)
def test_any_words_on_a_page(tmp_path, rounds):
    draw, outcomes = random.Random(7), set()
    for _ in range(rounds):
        places = sorted(draw.sample(range(20, 560, 30), width := draw.randint(2, 5)))
        pages = [
            [[draw.choice(CELLS) for _ in places] for _ in range(draw.randint(0, 6))] for _ in range(draw.randint(1, 2))
        ]
        pages[0].insert(0, ["Day", "Item", "Out", "In", "Balance"][:width])
        outcomes.add(read_or_refuse(tmp_path, pdf(pages, places), "pdf"))
    assert outcomes == {True, False}


@pytest.mark.long
@pytest.mark.parametrize("piece", RUNS)
@pytest.mark.parametrize("suffix", ["ofx", "xml", "sta", "csv"])
def test_no_run_of_one_piece_is_slow(tmp_path, suffix, piece):
    content, started = SEEDS[suffix].decode(), time.process_time()
    for at in {0, *(content.find(mark) for mark in ("Payee", "NTRF", "<FITID", "</Amt", "Bun")), len(content)} - {-1}:
        read_or_refuse(tmp_path, content[:at] + piece * 100_000 + content[at:], suffix)
    assert time.process_time() - started < 20
