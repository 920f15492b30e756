"""Printed statements in several layouts. All are synthetic."""

import pytest

from benchmarks.statements import pdf
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets_tests.readers.support import tables

HEAD = ["Date", "Description", "Paid out", "Paid in", "Balance"]
PERIOD = ["Statement for 15 December 2024 to 14 January 2025"]
SMALL_PRINT = ["Deposits of up to 85,000.00 are protected under rules of 30 January 2017, and so on."]
OPENING, CLOSING = ClaimKind.OPENING, ClaimKind.CLOSING


def read(folder, content):
    """The records, and the last figure of each claim."""
    rows = [row for _, records in tables(folder, content, "file.pdf") for row in records]
    claims = [(problem, cells[-1]) for _, cells, problem in rows if problem in set(ClaimKind)]
    return ["|".join(cells) for _, cells, problem in rows if not problem], claims


def test_years_come_from_the_period_and_balances_from_a_box(tmp_path):
    box = [["", "", "Opening balance", "", "100.00"], ["", "", "Closing balance", "", "87.00"]]
    first = [["30 Dec", "Rent for", "8.00", "", "92.00"], ["", "unit 12.50"], ["", "Carried forward", "", "", "92.00"]]
    second = [["", "Brought forward", "", "", "92.00"], ["2 Jan", "Tea", "6.00"], ["", "Refund", "", "1.00", "87.00"]]
    pages = [[PERIOD, [], *box, [], HEAD, *first, [], SMALL_PRINT], [HEAD, *second, SMALL_PRINT, ["", "Fees", "9.00"]]]
    assert read(tmp_path, pdf(pages)) == (
        ["2024-12-30|Rent for unit 12.50|8.00||92.00", "2025-01-02|Tea|6.00||", "2025-01-02|Refund||1.00|87.00"],
        [(OPENING, "100.00"), (CLOSING, "87.00")],
    )
    assert [sheet.name for sheet, _ in tables(tmp_path, pdf(pages), "file.pdf")] == ["1", "2"]


def test_a_wrapped_header_amounts_on_last_lines_and_a_page_with_no_header(tmp_path):
    head = [["", "", "Paid", "Paid"], ["Date", "Details", "out", "in", "Balance"]]
    first = [["13 Mar 25", "Card"], ["", "Bakery", "4.00"], ["", "Card"], ["", "Chemist", "7.00", "", "1.00 D"]]
    second = [["", "Card"], ["", "Kiosk", "1.00"], ["14 Mar 25", "Transfer"], ["", "Wages", "", "9.00", "7.00"]]
    assert read(tmp_path, pdf([[*head, *first], [["Synthetic Bank", "", "", "", "Page 2"], [], [], *second]]))[0] == [
        "13 Mar 25|Card Bakery|4.00||",
        "13 Mar 25|Card Chemist|7.00||1.00 DR",
        "13 Mar 25|Card Kiosk|1.00||",
        "14 Mar 25|Transfer Wages||9.00|7.00",
    ]


def test_a_line_that_moves_nothing_is_a_balance_in_any_language(tmp_path):
    rows = [["13.03.", "Alkusaldo", "", "", "10,00"], ["14.03.", "Ruis", "4,00", "", "6,00"]]
    rows += [["15.03.", "New Balance", "1,00", "", "5,00"], ["31.03.", "Loppusaldo", "", "", "5,00"]]
    content = pdf([[["Tiliote 31.03.2025"], [], ["Pvm", "Selite", "Otto", "Pano", "Tilanne"], *rows]])
    assert read(tmp_path, content) == (
        ["2025-03-14|Ruis|4,00||6,00", "2025-03-15|New Balance|1,00||5,00"],
        [(OPENING, "10,00"), (CLOSING, "5,00")],
    )


@pytest.mark.parametrize(("footer", "claims"), [("Page 1 of 1", [(CLOSING, "96.00")]), ("Page 1 of 2", [])])
def test_a_balance_carried_to_a_missing_page_closes_nothing(tmp_path, footer, claims):
    rows = [["13/03/2025", "Rye", "4.00", "", "96.00"], ["", "Carried forward", "", "", "96.00"]]
    assert read(tmp_path, pdf([[HEAD, *rows, [], [footer]]]))[1] == claims


def test_an_average_balance_below_the_closing_one_is_no_deposit(tmp_path):
    rows = [["13/03/2025", "Rye", "4.00", "", "96.00"], ["", "Closing balance", "", "", "96.00"]]
    content = pdf([[HEAD, *rows, ["", "Average Balance", "", "98.00", ""]]])
    assert read(tmp_path, content) == (["13/03/2025|Rye|4.00||96.00"], [(CLOSING, "96.00")])


def test_another_table_is_named_and_not_read(tmp_path):
    rows = [[f"1{n}/03/2025", "Rye", "4.00", "", f"{n}.00"] for n in range(3, 6)]
    other = [["Due", "Standing order", "Sum"], ["01/04/2025", "Rent", "800.00"]]
    [(sheet, records)] = tables(tmp_path, pdf([[HEAD, *rows, [], *other]]), "file.pdf")
    assert len(records) == 3 and sheet.warnings[0].startswith("1 dated line")


@pytest.mark.parametrize(
    ("period", "dates"),
    [
        ("From 03/01/2025 to 03/31/2025", ["2025-03-04", "2025-03-05"]),
        ("From 01/03/2025 to 31/03/2025", ["2025-04-03", "2025-05-03"]),
        ("Issued 05/05/2025", ["03/04/2025", "03/05/2025"]),
    ],
)
def test_the_order_of_day_and_month_is_the_periods_or_is_left_open(tmp_path, period, dates):
    records, _ = read(tmp_path, pdf([[[period], [], HEAD[:3], ["03/04", "Rye", "4.00"], ["03/05", "Bun", "6.00"]]]))
    assert [record.split("|")[0] for record in records] == dates


WHOLE = pdf([[HEAD[:3], ["13/03/2025", "Rye", "4.00"]]])
LOCK = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O (%b) /U (%b) >> /ID [(a) (a)] /Root" % (b"o" * 32, b"u" * 32)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pdf([[]]), "scan"),
        (WHOLE.replace(b"/Root", LOCK), "password"),
        (WHOLE[:-40], "cut off"),
        (pdf([[SMALL_PRINT, PERIOD]]), "no table"),
        (pdf([[HEAD[:3], ["13 Mar", "Rye", "4.00"], [], SMALL_PRINT]]), "no year"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_its_reason(tmp_path, content, reason):
    with pytest.raises(RefusedFile, match=reason):
        read(tmp_path, content)


@pytest.mark.parametrize(("closing", "sign"), [("143.00", "-"), ("150.00", "")])
def test_the_balances_give_signs_to_amounts_that_stand_under_titles(tmp_path, closing, sign):
    head, box = ["Date", "Item", "Amount"], [["Beginning balance", "", "100.00"], ["Ending balance", "", closing]]
    deposits = [["Deposits"], head, ["13/03/2025", "Sale", "50.00"], ["", "Total deposits", "50.00"]]
    withdrawals = [["Withdrawals"], head, ["14/03/2025", "Rye", "4.00"], ["15/03/2025", "Bun", "3.00"]]
    records, _ = read(tmp_path, pdf([[*box, [], *deposits, [], *withdrawals]]))
    assert [record.split("|")[-1] for record in records] == ["50.00", f"{sign}4.00", f"{sign}3.00"]


def box(closing):
    return [["Beginning balance", "", "100.00"], ["Ending balance", "", "3", closing], []]


ITEMS = ["Date", "Item", "Amount"]
DEPOSITS = [["Deposits"], ITEMS, ["13/03/2025", "Sale", "50.00"], ["", "Total deposits", "50.00"], []]
CHEQUES = [["Cheques"], ["Paid", "Number", "Sum"], ["14/03/2025", "1001", "4.00"], ["15/03/2025", "1002", "3.00"], []]
DAILY = [["Daily balance"], ["Date", "", "Sum"], *([f"1{n}/03/2025", "", "143.00"] for n in range(5, 9))]


@pytest.mark.parametrize(
    ("closing", "more"), [("143.00", ["14/03/2025|1001|-4.00", "15/03/2025|1002|-3.00"]), ("150.00", [])]
)
def test_a_list_under_another_header_is_read_if_the_balances_call_for_it(tmp_path, closing, more):
    records, _ = read(tmp_path, pdf([[*box(closing), *DEPOSITS, *CHEQUES, *DAILY]]))
    assert records == ["13/03/2025|Sale|50.00", *more]


@pytest.mark.parametrize("other", [CHEQUES, [["Withdrawals"], ITEMS, ["14/03/2025", "Rye", "4.00"]]])
def test_the_total_of_one_list_among_several_proves_nothing(tmp_path, other):
    assert read(tmp_path, pdf([[*DEPOSITS, *other]]))[1] == []


def test_totals_divide_the_money_in_from_the_money_out(tmp_path):
    out = [["14/03/2025", "Rye", "7.00"], ["", "Total for the card", "7.00"]]
    assert read(tmp_path, pdf([[*box("143.00"), *DEPOSITS[:-1], *out]]))[0][1:] == ["14/03/2025|Rye|-7.00"]


def test_a_date_on_a_line_of_its_own_is_that_of_the_rows_below(tmp_path):
    rows = [["Mon 3 Mar 25"], ["", "Rye", "4.00"], ["", "Bun", "3.00"], ["Tue 4 Mar 25"], ["", "Tea", "2.00"]]
    assert read(tmp_path, pdf([[ITEMS, *rows]]))[0] == [
        "Mon 3 Mar 25|Rye|4.00",
        "Mon 3 Mar 25|Bun|3.00",
        "Tue 4 Mar 25|Tea|2.00",
    ]


def test_a_date_above_its_amount_is_no_value_date(tmp_path):
    rows = [["13/03/2025", "Rye", "4.00"], ["14/03/2025", "Bun", "3.00"], ["15/03/2025", "Card"], ["", "Tea", "2.00"]]
    assert read(tmp_path, pdf([[ITEMS, *rows]]))[0][-1] == "15/03/2025|Card Tea|2.00"


def test_value_dates_under_dates_and_marked_amounts_under_no_name(tmp_path):
    rows = [["13.03.2025", "Miete", "8,00 S"], ["14.03.2025", "Laden"], ["15.03.2025", "Bon", "1,00 H"], ["16.03.2025"]]
    ends = [["", "Ihr Kontostand bisher", "5,00 H"], ["", "Ihr Kontostand jetzt", "2,00 S"]]
    assert read(tmp_path, pdf([[["Tag", "Vorgang"], ends[0], *rows, ends[1]]])) == (
        ["13.03.2025|Miete Laden|-8,00", "15.03.2025|Bon|1,00"],
        [(OPENING, "5,00"), (CLOSING, "-2,00")],
    )


@pytest.mark.parametrize(("above", "claims"), [("93.00", [(CLOSING, "93.00")]), ("90.00", [])])
def test_a_foreign_price_is_no_row_and_the_last_balance_may_be_printed_above(tmp_path, above, claims):
    rows = [
        ["13/03/2025", "Rye", "4.00", "", "96.00"],
        ["", "Rate", "$4.40"],
        ["14/03/2025", "Bun", "3.00", "", "93.00"],
    ]
    assert read(tmp_path, pdf([[["You have", "", above], [], HEAD, *rows]])) == (
        ["13/03/2025|Rye Rate $4.40|4.00||96.00", "14/03/2025|Bun|3.00||93.00"],
        claims,
    )


@pytest.mark.parametrize(
    ("printed", "days", "dates"),
    [
        ("1 January 2025 to 31 December 2025", ["10 Mar", "15 Aug", "20 Nov"], ["25-03-10", "25-08-15", "25-11-20"]),
        ("1 March 2025 to 31 March 2025", ["2 Mar", "28 Mar", "20 Dec"], ["25-03-02", "25-03-28", "24-12-20"]),
        ("Dec 1 - 31, 2025. Printed on Jan 3, 2027", ["Dec 2", "Dec 18"], ["25-12-02", "25-12-18"]),
        ("March", ["2025-03-02", "2025-03-28", "09/04/25*"], ["25-03-02", "25-03-28", "/04/25"]),
    ],
)
def test_a_row_gets_its_own_day_in_the_printed_period(tmp_path, printed, days, dates):
    rows = [[day, "Tea", "1.00", "", f"{90 - at}.00"] for at, day in enumerate(days)]
    records, _ = read(tmp_path, pdf([[[f"Statement for {printed}"], [], HEAD, *rows]]))
    assert [record.partition("|")[0][2:] for record in records] == dates
