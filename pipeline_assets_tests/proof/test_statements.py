"""From a bank's download to figures that count, through `pipeline new`. All data is synthetic."""

from datetime import date
from decimal import Decimal

import pytest

from benchmarks.statements import OPENING, Move, camt, moves, mt940, ofx, pdf, printed
from pipeline_assets.readers.limits import RefusedFile

MOVES = [
    Move(date(2025, 3, day), Decimal(amount), name)
    for day, amount, name in [
        (13, "2000", "Wages"), (14, "-3.5", "Coffee"), (14, "-3.5", "Coffee"), (15, "-800", "Rent"),
        (17, "-41", "Fuel"), (18, "12", "Refund"), (20, "-93", "Shop"),
    ]
]  # fmt: skip
long = pytest.mark.long


def part(form, start, stop, **options):
    return form(MOVES[start:stop], **{"opening": OPENING + sum(move.amount for move in MOVES[:start])} | options)


def start(site, content, name="bank.txt"):
    site.ask("new", "shop", "--from", str(site.write(name, content)), "--feed", "bank")
    site.build("shop")


def counted(site):
    return site.rows("select count(*), sum(net_movement) from stg_bank")[0]


def total(entries):
    return len(entries), sum(move.amount for move in entries)


def test_downloads_in_three_formats_count_each_entry_once(site):
    start(site, part(mt940, 0, 4))
    site.load("shop/bank", ("b.ofx", part(ofx, 1, 6)), ("c.xml", part(camt, 4, 7)))
    assert (counted(site), site.held(), site.messages("balance_continues")) == (total(MOVES), [], [])
    assert site.column("select proof from raw_files order by source_file") == ["unproved", "proved", "proved"]


@long
@pytest.mark.parametrize("name", ["bank.txt", "later.txt"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (part(mt940, 0, 2), part(mt940, 2, 7)),  # The two coffees are in a statement each.
        (part(ofx, 0, 2), part(ofx, 2, 7)),
        (part(ofx, 0, 2, opening=None), part(ofx, 1, 7, opening=None)),  # The first was made between them.
        (part(ofx, 0, 4, opening=Decimal(5)), part(ofx, 1, 7, opening=Decimal(9))),  # Each has today's balance.
        (part(camt, 3, 7), part(mt940, 0, 5)),
        (ofx(MOVES[:3] + MOVES[4:6], None), ofx(MOVES, None)),  # The rent was booked late.
        (part(camt, 0, 7), part(camt, 3, 5)),
        (camt([]), part(ofx, 0, 7)),
    ],
    ids=range(8),
)
def test_overlaps_need_no_question(site, first, second, name):
    start(site, first)
    site.load("shop/bank", (name, second))
    assert (counted(site), site.held()) == (total(MOVES), [])
    site.build(rebuild=True)
    assert counted(site) == total(MOVES)


@long
@pytest.mark.parametrize(("answer", "times"), [("merge", 1), ("add", 2)])
def test_two_accounts_that_share_entries_are_a_question(site, answer, times):
    start(site, ofx(MOVES))
    site.load("shop/bank", ("b.xml", camt(MOVES, account="DE00SYNT12345")))
    assert "two numbers" in site.messages("no_open_questions")[0]
    site.answer(answer)
    assert counted(site) == total(MOVES * times)


@long
def test_one_fee_on_two_accounts_is_no_question(site):
    start(site, mt940(MOVES))
    site.load("shop/bank", ("b.sta", mt940(MOVES[4:5], Decimal(500), "67890")))
    assert (counted(site), site.held()) == (total([*MOVES, MOVES[4]]), [])


@long
@pytest.mark.parametrize("form", [ofx, mt940])
def test_a_later_download_with_another_amount_is_a_question(site, form):
    changed = [*MOVES[:3], MOVES[3]._replace(amount=Decimal(-850)), *MOVES[4:]]
    start(site, form(MOVES[:5]))
    site.load("shop/bank", ("b.txt", form(changed)))
    assert counted(site) == total(MOVES[:5])
    site.answer("replace")
    assert counted(site) == total(changed)


@long
def test_a_missing_statement_is_a_warning_and_a_missing_entry_holds_the_file(site):
    start(site, part(mt940, 0, 3) + part(mt940, 4, 7))
    assert "-800.00 are missing" in site.messages("balance_continues")[0]
    whole = mt940(MOVES[:1] * 3, Decimal(0), "67890")
    site.load("shop/bank", ("b.sta", whole.replace("2000,00N", "200,00N", 1)))
    assert "1,800.00" in site.messages("no_open_questions")[0]
    site.load("shop/bank", ("b.sta", whole))
    assert (site.held(), counted(site)[0]) == ([], 9)


@long
def test_an_empty_statement_must_end_where_it_began(site):
    start(site, mt940([]).replace(":62F:C", ":62F:D"))
    assert site.held() == ["shop/bank/bank.txt"]
    site.load("shop/bank", ("bank.txt", mt940(MOVES)))
    assert (site.held(), counted(site)) == ([], total(MOVES))


@long
@pytest.mark.parametrize("form", [ofx, mt940])
def test_a_feed_from_an_empty_statement_still_knows_its_currency(site, form):
    start(site, form([]))
    site.load("shop/bank", ("b.xml", camt(MOVES)), ("c.xml", camt(MOVES[:1], Decimal(7), "9").replace("EUR", "USD")))
    assert site.books.metrics("net").item() == total(MOVES)[1] and site.messages("has_metrics")


@long
def test_pdfs_are_proved_across_their_pages_and_may_overlap(site):
    start(site, printed(moves(100)), "bank.pdf")
    site.load("shop/bank", ("b.pdf", printed(moves(100) + MOVES)))
    assert (counted(site), site.messages("balance_continues")) == (total(moves(100) + MOVES), [])
    assert site.column("select distinct source_sheet from stg_bank order by 1") == ["1", "2", "3"]


def test_a_pdf_with_no_closing_figure_shows_its_rows_and_waits(site):
    rows = [
        [f"1{day}/03/2025", "Rye", f"-{day}.10", f"{balance}"] for day, balance in ((3, 96.9), (4, 92.8), (5, 87.7))
    ]
    start(site, pdf([[["Date", "Item", "Amount", "Balance"], *rows]]), "bank.pdf")
    assert (counted(site)[0], site.column("select amount from raw_bank")) == (0, ["-3.10", "-4.10", "-5.10"])
    site.answer("accept")
    assert (counted(site)[0], site.value("select proof from raw_files")) == (3, "unproved")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("letter.txt", "Dear Ana\nThank you for the honey\nIt came on Monday\n"),
        ("report.csv", "DATE      ITEM   SUM\n13.03.25  Rye    4.00\n14.03.25  Bun    6.00\n"),
        ("settings.csv", "[shop]\nname = Corner\nopens = 8\n"),
    ],
)
def test_text_in_no_format_starts_no_business(site, name, content):
    with pytest.raises(RefusedFile, match="no format that we know"):
        start(site, content, name)


def test_a_dropped_entry_raises_no_question_when_the_next_download_has_it_too(site):
    start(site, part(mt940, 0, 5))
    rent = site.value("select source_line from stg_bank where amount = -800")
    site.books.fix(f"shop/bank/bank.txt:{rent}", drop=True)
    site.load("shop/bank", ("b.sta", part(mt940, 1, 7)))
    assert (counted(site), site.held()) == (total([*MOVES[:3], *MOVES[4:]]), [])


def test_an_mt940_that_ends_between_two_pages_is_held_until_it_is_whole(site):
    first = part(mt940, 0, 4).replace(":62F:", ":62M:")
    second = part(mt940, 4, 7).replace(":60F:", ":60M:")
    start(site, first)
    assert "is carried to a further page of the statement" in site.messages("no_open_questions")[0]
    site.load("shop/bank", ("bank.txt", first + second))
    assert (counted(site), site.held()) == (total(MOVES), [])


@long
def test_a_statement_of_one_entry_that_follows_its_twin_counts_too(site):
    start(site, part(mt940, 0, 2))
    site.load("shop/bank", ("b.sta", part(mt940, 2, 3)))
    assert (counted(site), site.held()) == (total(MOVES[:3]), [])


@long
def test_two_statements_of_one_day_that_both_end_where_they_began_are_a_question(site):
    def swept(payer):
        return camt([Move(date(2025, 3, 31), Decimal(amount), f"{payer} {amount}") for amount in (100, -100)])

    start(site, swept("Ann"))
    site.load("shop/bank", ("b.xml", swept("Bo")))
    assert site.held() == ["shop/bank/b.xml"]


@long
def test_equal_fees_of_two_accounts_are_asked_about_where_the_feed_has_no_account(site):
    start(site, "Date,Amount,Balance\n2025-03-10,5,15\n2025-03-11,-7,8\n2025-03-12,92,100\n", "bank.csv")
    site.load("shop/bank", ("current.ofx", ofx(MOVES[:4])), ("savings.ofx", ofx(MOVES[3:4], opening=Decimal(9000))))
    site.answer("add")
    assert counted(site)[0] == 8
