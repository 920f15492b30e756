from itertools import permutations

import pytest

from pipeline_assets import Books
from pipeline_assets.errors import UsageError

BANK = """Feed("bank", "Statements.", day="date", balance=Balance("balance", moves="amount"), {}
    columns=[Day("date", required=True), Text("text"), Exact("amount"), Exact("balance")])"""
HEADER = "Date,Text,Amount,Balance\n"
MARCH = ["13,Wages,200,300", "14,Tea,-3,297", "14,Tea,-3,294", "15,Rent,-80,214", "17,Fuel,-41,173", "18,Refund,12,185"]
TOTAL = "select count(*), sum(amount) from stg_bank"


def statement(*rows, header=HEADER):
    return header + "".join(f"2025-03-{row}\n" for row in rows)


def load(site, *files, options=""):
    site.declare(BANK.format(options))
    site.load("shop/bank", *((f"{'abcd'[at]}.csv", statement(*rows)) for at, rows in enumerate(files)))


@pytest.mark.parametrize(
    ("rows", "proof", "staged"),
    [
        (MARCH[:1], "unproved", 1),
        (["13,Opening balance,,100", *MARCH], "proved", 6),
        (["13,Opening balance,,100", *MARCH[1:]], "contradicted", 0),
        ([*MARCH[:-1], "18,Closing balance,,185"], "contradicted", 0),
        (["13,A,200,300", "14,B,-5,292", "14,C,-3,297", "15,D,-80,212"], "proved", 4),
        (["13,A,200,300", "14,B,-3,292", "14,C,-5,292", "15,D,-80,212"], "proved", 4),
        (["13,A,200,300", "14,Hold,-60,", "15,D,-80,220"], "proved", 2),
        (["13,A,200,300", "14,B,-60,", "15,D,-80,160", "16,Pending,-1,"], "unproved", 4),
        (["13,A,200,300", "14,B,6O,240", "15,D,-80,160"], "unproved", 3),
        (["13,A,50,50", "15,B,30,30", "16,C,-30,0"], "contradicted", 0),
        (["13,A,50,50", "14,B,-5,45", "14,C,30,930", "14,D,-30,900", "15,E,1,46"], "contradicted", 0),
    ],
)
def test_what_a_running_balance_proves(site, rows, proof, staged):
    load(site, rows)
    assert (site.value("select proof from raw_files"), site.value("select count(*) from stg_bank")) == (proof, staged)


def test_a_break_is_named_by_its_line(site):
    load(site, MARCH[:4] + MARCH[5:])
    assert "line 6: 214.00 and a movement of 12.00 make 226.00, and it says 185.00" in site.books.questions()[0].text


@pytest.mark.parametrize("key", ["", 'key=["date"],'])
def test_by_balance_leaves_out_what_moves_no_balance(site, key):
    load(site, ["13,A,200,300", "14,Paid,-60,240", "14,Authorised,-65,240", "15,D,-80,160"], options=key)
    assert site.books.questions()[0].answers == ["accept", "by-balance"]
    site.answer("by-balance", "--always")
    site.load("shop/bank", ("a.csv", statement("16,E,1,161", "17,Authorised,-5,161", "18,F,-5,156")))
    assert (site.rows(TOTAL), site.held()) == ([(5, 56)], [])
    assert site.column("select reason from old_bank") == ["never booked: the balance runs on without it"] * 2


@pytest.mark.parametrize("order", list(permutations([MARCH[:2], MARCH[1:5], MARCH[2:][::-1]])))
@pytest.mark.parametrize("options", ["", 'withdraws="by period",'])
@pytest.mark.long
def test_overlapping_downloads_count_once_in_any_order(site, order, options):
    load(site, *order, options=options)
    assert (site.rows(TOTAL), site.held(), site.messages("balance_continues")) == ([(6, 85)], [], [])


@pytest.mark.parametrize(
    ("later", "total"),
    [
        (["14,Tea,-3,297", "14,Bun,-4,293", "15,Rent,-80,213", "16,Jam,-1,212"], (5, 112)),
        (["14,BUN LTD,-4,296", "14,TEA LTD,-3,293", "15,RENT,-80,213"], (4, 113)),
    ],
)
def test_a_line_that_was_pending_or_has_changed_places_counts_once(site, later, total):
    load(site, ["13,Wages,200,300", "14,Tea,-3,297", "14,Bun,-4,293", "15,Rent,-80,"], later)
    assert (site.rows(TOTAL), site.held()) == ([total], [])


def test_downloads_that_share_lines_but_no_chain_are_asked_about(site):
    load(site, MARCH, ["12,Gift,7,100", *MARCH[:2], "16,Other,-9,288", "16,More,-9,279", "19,Last,-9,270"])
    assert "don't make one chain" in site.books.questions()[0].text


@pytest.mark.parametrize(
    ("later", "told"),
    [
        (["15,POS RENT,-80,", "17,POS FUEL,-41,", "18,POS REFUND,12,"], "shares 2 lines"),
        (["15,Rent,80,-214", "17,Fuel,41,-173", "18,Refund,-12,-185"], "all signs turned round"),
    ],
)
def test_so_are_those_whose_lines_come_again_with_no_balance_or_turned_round(site, later, told):
    load(site, MARCH[:5], later)
    assert told in site.books.questions()[0].text and site.rows(TOTAL) == [(5, 73)]


@pytest.mark.long
def test_an_account_that_has_lost_its_zeros_is_asked_about_and_another_is_not(site):
    site.declare(BANK.format('within=["account"],').replace("columns=[", 'columns=[Code("account"), '))
    files = {"0012": MARCH[:5], "77": ["15,From 12,80,580", "17,Interest,1,581"], "12": MARCH[3:]}
    for account, rows in files.items():
        content = statement(*(f"{row},{account}" for row in rows), header=HEADER.replace("\n", ",Account\n"))
        site.load("shop/bank", (f"{account}.csv", content))
    site.answer("merge")
    assert site.rows(TOTAL) == [(8, 166)]


def test_a_pending_line_that_was_never_booked_leaves_no_gap(site):
    load(site, MARCH[:3], [*MARCH[1:4], "16,Pending,-50,"], MARCH[4:])
    assert (site.rows(TOTAL), site.messages("balance_continues")) == ([(6, 85)], [])


BOOKED_LATER = ["19,Fuel and tip,-45,169", "20,Refund,12,181"]
WITH_THE_TIP = [(6, 81)]


@pytest.mark.parametrize(
    ("files", "total"),
    [
        ([MARCH[:5], BOOKED_LATER], WITH_THE_TIP),
        pytest.param([BOOKED_LATER, MARCH[:5]], WITH_THE_TIP, marks=pytest.mark.long),
        pytest.param([MARCH[:5][::-1], BOOKED_LATER[::-1]], WITH_THE_TIP, marks=pytest.mark.long),
        pytest.param([MARCH[:4], MARCH[4:5], BOOKED_LATER], WITH_THE_TIP, marks=pytest.mark.long),
        pytest.param([MARCH[:3], MARCH[1:5], BOOKED_LATER], WITH_THE_TIP, marks=pytest.mark.long),
        pytest.param([[*MARCH[:5], "18,Refund,12,"], BOOKED_LATER], WITH_THE_TIP, marks=pytest.mark.long),
        pytest.param(
            [MARCH[:5], ["17,Fuel and tip,-45,169", "20,Refund,12,181"]], WITH_THE_TIP, marks=pytest.mark.long
        ),
        pytest.param([MARCH[:1], ["13,Wages and tips,210,310", "14,Tea,-3,307"]], [(2, 207)], marks=pytest.mark.long),
        pytest.param([MARCH[:5], ["19,Rent,-80,214", "19,Fuel,-41,173"]], [(5, 73)], marks=pytest.mark.long),
    ],
)
def test_a_download_that_starts_from_a_balance_already_passed_is_asked_about(site, files, total):
    load(site, *files)
    [question] = site.books.questions()
    assert "had before its last" in question.text and question.answers[:2] == ["merge", "add"]
    site.answer("merge")
    assert (site.rows(TOTAL), site.held(), site.messages("balance_continues")) == (total, [], [])
    site.build("shop", "--rebuild")
    assert (site.rows(TOTAL), site.held()) == (total, [])


FROM_MIDDAY = ["14,Tea,-3,294", "15,Rent and fee,-81,213", "17,Fuel,-41,172"]


@pytest.mark.parametrize(
    ("files", "answer", "total"),
    [
        ([MARCH[:4], FROM_MIDDAY], "merge", (5, 72)),
        pytest.param([MARCH[:4], FROM_MIDDAY], "replace-days", (5, 72), marks=pytest.mark.long),
        pytest.param([MARCH[:4], FROM_MIDDAY], "replace", (3, -125), marks=pytest.mark.long),
        pytest.param([MARCH[:4], FROM_MIDDAY], "older", (5, 73), marks=pytest.mark.long),
        pytest.param([MARCH[:4], FROM_MIDDAY], "add", (6, -8), marks=pytest.mark.long),
        pytest.param([FROM_MIDDAY, MARCH[:4]], "older", (5, 72), marks=pytest.mark.long),
        pytest.param([FROM_MIDDAY, MARCH[:4]], "merge", (5, 72), marks=pytest.mark.long),
    ],
)
def test_a_download_that_starts_within_a_day_takes_over_from_its_first_balance(site, files, answer, total):
    load(site, *files)
    assert "had before its last 2 lines, and lacks 1 of them" in site.books.questions()[0].text
    site.answer(answer)
    assert (site.rows(TOTAL), site.held()) == ([total], [])


def test_a_line_with_no_balance_gives_way_to_a_download_that_goes_past_it(site):
    load(site, [*MARCH[:3], "15,Rent,-70,"], MARCH[1:])
    assert (site.rows(TOTAL), site.held(), site.messages("balance_continues")) == ([(6, 85)], [], [])


@pytest.mark.long
def test_a_file_lies_within_another_only_if_all_its_lines_do(site):
    load(site, MARCH[:2], ["14,Refund,3,300", "14,Tea,-3,297", "15,Bun,-3,294"])
    assert "don't make one chain" in site.books.questions()[0].text


@pytest.mark.long
def test_lines_that_stand_after_such_a_balance_leave_a_gap_and_the_answer_can_change(site):
    load(site, MARCH[:5], BOOKED_LATER)
    site.answer("add")
    site.load("shop/bank", ("b.csv", statement(*BOOKED_LATER, "21,Tea,-3,178")))
    assert (site.rows(TOTAL), site.held()) == ([(8, 37)], [])
    assert "movements of 41.00 are missing" in site.messages("balance_continues")[0]
    site.books.decide("shop/bank/b.csv", "merge", version=1)
    site.build("shop")
    assert (site.rows(TOTAL), site.messages("balance_continues")) == ([(7, 78)], [])


@pytest.mark.long
def test_one_answer_settles_each_later_download_that_steps_back_in_its_own_account(site):
    site.declare(BANK.format('within=["account"],').replace("columns=[", 'columns=[Code("account"), '))
    header = HEADER.replace("\n", ",Account\n")
    downloads = [
        ["13,Wages,200,300,A", "14,Fuel,-41,259,A", "13,Wages,50,50,B"],
        ["15,Fuel,-45,255,A", "16,Inn,-20,235,A", "15,Tea,-3,40,B"],
        ["17,Inn,-22,233,A"],
    ]
    for rows in downloads:
        site.load("shop/bank", (f"{rows[0][:2]}.csv", statement(*rows, header=header)))
        if rows is downloads[1]:
            site.answer("merge", "--always")
    assert (site.rows(TOTAL), site.held()) == ([(5, 180)], [])
    [gap] = site.messages("balance_continues")
    assert "of B" in gap and "movements of -7.00" in gap


@pytest.mark.parametrize(
    "files",
    [
        [["13,Sale,20,20", "14,Payout,-20,0", "15,Sale,30,30"], ["20,Sale,5,5", "21,Sale,6,11"]],
        [["13,In,20,120", "14,Out,-20,100", "15,In,30,130"], ["20,In,5,105", "21,In,6,111"]],
        [MARCH[:5], BOOKED_LATER, ["18,Gift,41,214"]],
    ],
)
@pytest.mark.long
def test_a_balance_that_recurs_or_that_another_file_leads_to_raises_no_question(site, files):
    site.declare(BANK.format(""))
    for at, rows in enumerate(files):
        site.write(f"materials/shop/bank/{at}.csv", statement(*rows))
    site.build("shop")
    assert site.value("select count(*) from stg_bank") == sum(map(len, files))


@pytest.mark.long
def test_nor_does_an_earlier_download_that_comes_late_and_shares_its_last_day(site):
    load(site, MARCH[1:], MARCH[:3])
    assert (site.rows(TOTAL), site.held()) == ([(6, 85)], [])


def test_a_gap_is_named_until_a_file_fills_it(site):
    load(site, MARCH[:2], MARCH[3:4], MARCH[5:])
    assert [message.partition(": ")[2] for message in site.messages("balance_continues")] == [
        "movements of -3.00 are missing between 14 Mar 2025 and 15 Mar 2025.",
        "movements of -41.00 are missing between 15 Mar 2025 and 18 Mar 2025.",
    ]
    site.load("shop/bank", ("d.csv", statement(*MARCH[1:])))
    assert (site.rows(TOTAL), site.messages("balance_continues")) == ([(6, 85)], [])


def test_the_balance_tells_the_sign_of_dr_and_cr(site):
    load(site, ["13,A,200 CR,300", "14,B,3 DR,297", "15,C,80 DR,217"], ["16,D,7 DR,210 CR", "17,E,4 CR,214 CR"])
    assert (site.rows(TOTAL), site.held()) == ([(3, 117)], ["shop/bank/b.csv"])


@pytest.mark.parametrize(
    ("header", "rows", "declared", "flows"),
    [
        ("Amount,Fee,X", ["100.10,0,100.10", "-20.25,1,78.85", "-9.15,0.5,69.20"], '"amount - fee")', (100.1, 30.9)),
        ("A,B,X", [",100.10,100.10", "20.25,,79.85", "9.15,,70.70"], '"b - a")', (100.1, 29.4)),
        ("Debit,Credit,Balance", ["1,,99", "20,,79", "9,,70"], '"credit - debit")', (0, 30)),
        ("Sum,D/K,X", ["100.10,K,100.10", "20.25,D,79.85", "9.15,D,70.70"], "'D', -sum, sum)\")", (100.1, 29.4)),
        ("Amount,,X", ["100.10,,100.10", "20.25,CR,79.85", "9.15,,89.00"], "owed=True", (20.25, 109.25)),
        ("Amount,Balance", ["100.10,100.10", "20.25 CR,79.85", "9.15,89.00"], "owed=True", (20.25, 109.25)),
        ("Debit,Credit,Balance", ["100.10,,100.10", ",20.25,79.85", "9.15,,89.00"], "owed=True", (20.25, 109.25)),
        ("Amount,Balance", ["200Cr,300Cr", "20.50,279.50Cr", "50Cr,329.50Cr"], "owed=True", (250, 20.5)),
        ("Amount,Balance", ["200Cr,300", "20.50,279.50", "50Cr,329.50"], '"-amount")', (250, 20.5)),
    ],
)
def test_new_finds_a_balance_by_arithmetic_and_a_credit_is_money_in(site, header, rows, declared, flows):
    text = statement(*(f"{13 + at},{row}" for at, row in enumerate(rows)), header=f"Date,{header}\n")
    Books.new(site.root, "shop", [site.write("bank.csv", text)])
    site.build("shop")
    assert declared in (site.root / "businesses/shop/business.py").read_text()
    assert site.value("select proof from raw_files") == "proved"
    assert tuple(map(float, site.books.metrics("money_in", "money_out").row(0))) == flows


def test_small_numbers_that_chain_by_chance_are_no_balance(site):
    text = statement("13,1,2", "14,2,4", "15,1,5", "16,1,6", header="Date,Boxes,Loaves\n")
    Books.new(site.root, "shop", [site.write("bank.csv", text)])
    assert "Balance" not in (site.root / "businesses/shop/business.py").read_text()


def test_a_balance_that_names_no_column_is_refused(site):
    site.declare(BANK.format("").replace('moves="amount"', 'moves="amont"'))
    with pytest.raises(UsageError, match="Did you mean amount"):
        site.books.run()


def test_amounts_whose_signs_only_the_balance_shows_are_named_as_the_cause(site):
    load(site, [row.replace("-", "") for row in MARCH])
    assert "Its amounts have no signs" in site.books.questions()[0].text


@pytest.mark.parametrize(
    ("pending", "closing", "proof"),
    [("", "1.000,00", "proved"), ("offen;Tea;-5,00\n", "1.000,00", "unproved"), ("", "1.001,00", "contradicted")],
)
@pytest.mark.long
def test_one_balance_may_stand_above_the_table_and_the_other_beside_its_label_below(site, pending, closing, proof):
    site.declare('Feed("bank", "", day="tag", columns=[Day("tag", required=True), Text("text"), Exact("umsatz")])')
    lines = f"Tag;Text;Umsatz\n{pending}22.04.2025;Rent;-123,34\n21.04.2025;Pay;500,00\n"
    site.load("shop/bank", ("a.csv", f"Neuer Kontostand;{closing} EUR\n\n{lines}\nAlter Kontostand;623,34 EUR;\n"))
    assert site.value("select proof from raw_files") == proof
