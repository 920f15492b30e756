import io

import pytest
import xlsxwriter

from pipeline_assets.errors import UsageError
from pipeline_assets_tests.site import HONEY

SALES = """Feed("sales", "Sales.", day="date", {}
    columns=[Day("date", required=True), Text("item"), Exact("price"), Exact("amount", max=1000)])"""
HEADER = "Date,Item,Price,Amount\n"


def lines(*amounts, day=13):
    return "".join(f"2025-03-{day},Item {day}.{n},2.00,{amount}\n" for n, amount in enumerate(amounts))


def total(figure, label="Total", price=""):
    return f"{label},,{price},{figure}\n"


def proof_of(site, rows, options=""):
    site.declare(SALES.format(options))
    site.load("shop/sales", ("a.csv", HEADER + rows))
    [found] = site.rows("select proof, proof_detail from raw_files")
    return found


@pytest.mark.parametrize(
    ("rows", "proof"),
    [
        (lines(10, 20, 30), "unproved"),
        (lines(10, 20, 30) + total(60, price="99.00"), "proved"),
        (total(60) + lines(10, 20, 30), "proved"),
        (lines(10, 20) + total(30, "Subtotal") + lines(7, day=14), "unproved"),
        (lines(10, 20) + total(30, "Subtotal") + lines(7, 8, day=14) + total(15, "Subtotal") + total(45), "proved"),
        (
            lines(10, 20) + total(31, "Subtotal") + lines(7, 8, day=14) + total(15, "Subtotal") + total(45),
            "contradicted",
        ),
        (lines(10, 20, 35) + total(65) + total(45, "Total due") + total(12, "Net income"), "proved"),
        (lines(10, -20, 35, -4) + total(45, "Total credits") + total(24, "Total debits"), "proved"),
        (lines(10, 25, -4) + total(35), "contradicted"),
        (lines(10, 25) + total(35, "March total") + total(935, "Year total"), "proved"),
        (lines(10, 25) + ",Carried forward,,35\n,Brought forward,,35\n" + lines(5, 6, day=14) + total(46), "proved"),
        (
            "".join(f"2025-03-13,{side},,{n}\n" for side, n in [("In", 90), ("Out", 7), ("Out", 5)]) + total(78),
            "unproved",
        ),
        (lines(10, 20, 36) + total(22), "unproved"),
        (lines("3.33", "3.33", "3.33") + total("10.00"), "proved"),
        (lines("3.33", "3.33", "3.33") + total("10.01"), "contradicted"),
        (lines(*["0.50"] * 400) + total("200.50"), "contradicted"),
        (lines(4, 5) + total(10), "contradicted"),
        (lines(400, 500, 700) + total(1601), "proved"),
        (lines("400.00", "500.00", "700.00") + total("1601.00"), "contradicted"),
        (lines(10, 5000) + lines(3, day=99) + total(5013), "proved"),
        (",Opening balance,,100\n" + lines(10, -25) + ",Closing balance,,85\n", "proved"),
        (",Opening balance,,100\n" + lines("10.00", "-25.00") + ",Closing balance,,85.01\n", "contradicted"),
        (lines(10, -25) + ",Closing balance,,85\n", "unproved"),
    ],
)
def test_what_a_total_proves(site, rows, proof):
    found, detail = proof_of(site, rows)
    assert (found, bool(site.held())) == (proof, proof == "contradicted"), detail


@pytest.mark.parametrize(
    ("amounts", "hint"),
    [
        (["11", "23", "37", "23"], "Line 5 is 23.00. Without it, they would agree."),
        (["11", "-23", "37"], "Line 3 is -23.00. With the other sign, they would agree."),
        (["11", "23", "3.70"], "Line 4 is 3.70. If it were 37.00, they would agree."),
        (["11", "23", "73"], "Line 4 is 73.00. If it were 37.00, they would agree."),
        (["11", "37"], "The difference is 23.00. A line of 23.00 may be missing."),
    ],
)
def test_a_contradiction_says_where_to_look(site, amounts, hint):
    assert hint in proof_of(site, lines(*amounts) + total("71.00"))[1]


@pytest.mark.parametrize("figure", [30, 35])
def test_a_total_holds_with_or_without_what_keep_leaves_out(site, figure):
    keep = 'layout={"keep": {"Item": ["Item 13.0", "Item 13.1"]}},'
    assert proof_of(site, lines(10, 20, 5) + total(figure), keep)[0] == "proved"


def test_an_amount_that_cannot_be_read_is_told_what_the_total_implies(site):
    assert proof_of(site, lines(10, "2O", 30) + total(60))[0] == "unproved"
    site.books.expect("shop/sales/a.csv", rows=3)
    site.build()
    assert site.value("select reason from err_sales").split("; ")[1:] == ["the total on line 5 implies 20.00"]


def test_a_total_over_all_sheets_and_a_sum_that_misses_a_row(site):
    def workbook(figure):
        with xlsxwriter.Workbook(content := io.BytesIO()) as book:
            for day, name in enumerate(["North", "South"], 13):
                rows = [row.split(",")[:3] for row in (HEADER + lines(0, 0, day=day)).splitlines()]
                sheet = book.add_worksheet(name)
                for at, (row, amount) in enumerate(zip(rows, ["Amount", day, 2.5], strict=True)):
                    sheet.write_row(at, 0, [*row, amount])
            sheet.write_formula(3, 3, "=SUM(D2:D3)", None, figure)
        return content.getvalue()

    site.declare(SALES.format(""))
    site.load("shop/sales", ("a.xlsx", workbook(32)), ("a.xlsx", workbook(14)))
    assert site.column("select proof from raw_files order by version") == ["proved", "contradicted"]
    assert "line 4 of sheet South says 14.00" in site.books.questions()[0].text


def test_a_closing_summary_is_read_by_its_own_header(site):
    summary = "Summary,,,\nOpening balance,Count,Closing balance,Note\n100,2,{},\n"
    assert proof_of(site, lines(10, -25) + summary.format(85))[0] == "proved"
    site.load("shop/sales", ("a.csv", HEADER + lines(10, -25) + summary.format(95)))
    assert site.held() == ["shop/sales/a.csv"]


@pytest.mark.long
def test_accepting_is_about_one_version_and_the_last_good_figures_stay_until_then(site):
    rows = "Ana,2024-03-15,4,A,900\nRui,2024-03-16,{},A,1000\nTotal,,9,,1900\n"
    for weight, counted in [(5, 9), (50, 9), (51, 54)]:
        site.load("honey/harvest-data", ("buzi.csv", HONEY + rows.format(weight)))
        assert site.value("select sum(weight_kg) from fct_harvests") == counted
        if weight == 50:
            assert site.messages("totals_proved") == [
                "honey/harvest-data/buzi.csv (version 2) doesn't add up, and is held."
            ]
            with pytest.raises(UsageError, match="one version"):
                site.books.decide("honey/harvest-data/buzi.csv", "accept", always=True)
            site.answer("accept")
    assert site.column("select proof from raw_files order by version") == ["proved", "accepted", "contradicted"]


def test_a_total_from_paper_is_about_one_version_and_can_be_mended(site):
    site.declare(SALES.format(""))
    site.drop("shop/sales/a.csv", HEADER + lines(10, 20))
    for totals, proof in [
        (["amount=31.00", "rows=2"], "contradicted"),
        (["amount=30"], "proved"),
        (["rows=3"], "contradicted"),
    ]:
        site.ask("expect", "shop/sales/a.csv", *totals)
        site.build()
        assert site.value("select proof from raw_files") == proof
    site.load("shop/sales", ("a.csv", HEADER + lines(10, 21)))
    assert site.value("select proof from raw_files where version = 2") == "unproved"


@pytest.mark.parametrize(
    ("totals", "said"),
    [
        ({"amont": 1}, "Did you mean amount"),
        ({"amount": "1,234"}, "no thousands mark"),
        ({"rows": 1.5}, "no count"),
        ({}, "Say what"),
    ],
)
def test_a_wrong_expectation_is_refused(site, totals, said):
    proof_of(site, lines(10))
    with pytest.raises(UsageError, match=said):
        site.books.expect("shop/sales/a.csv", **totals)


def test_a_file_that_counted_before_there_was_proof_goes_on_counting(site):
    proof_of(site, lines(10, 20) + total(99))
    site.answer("accept")
    site.home.answers.unlink()
    with site.connect(read_only=False) as connection:
        connection.execute("insert into ledger.facts values ('first run in format 3', 3)")
    site.build()
    assert site.rows("select status, proof from raw_files") == [("loaded", "contradicted")]
    assert "counts, but doesn't add up" in site.messages("totals_proved")[0]
    site.load("shop/sales", ("b.csv", HEADER + lines(10, 20, day=14) + total(99)))
    assert site.held() == ["shop/sales/b.csv"]


@pytest.mark.long
def test_saving_it_again_closes_the_question_unless_that_is_another_period(site):
    site.declare(SALES.format(""))
    slips = [lines(11, 23, slip) + total(71) for slip in (370, 73, 37)]
    site.load("shop/sales", *(("a.csv", HEADER + rows) for rows in slips), ("b.csv", HEADER + lines(1, day=20)))
    assert site.column("select status from raw_files order by source_file, version") == [
        *["discarded"] * 2,
        *["loaded"] * 2,
    ]
    assert (site.books.questions(), site.messages("totals_proved")) == ([], [])

    site.load(
        "shop/sales", *(("c.csv", HEADER + lines(5, 7, 9, day=day) + total(n)) for day, n in [(21, 99), (22, 21)])
    )
    assert site.rows("select version from raw_files where status = 'held'") == [(1,)]


@pytest.mark.parametrize(
    ("above", "below", "proof", "detail"),
    [
        ("Total,,,60.00\n", "", "proved", "its total on line 1: amount 60.00"),
        ("Sales\n\nTotal,,,67.00\n", "", "contradicted", "its total on line 3 says 67.00"),
        ("Total sales: 60.00\n", "", "proved", "amount 60.00"),
        ("Total sales: 67.00\nTotal,12\n", "", "unproved", "no total"),
        ("Total,,,3\n", "", "unproved", "no total"),
        ("Opening balance,100.00,EUR\nClosing balance,2025-03-31,160.00\n", "", "proved", "closing one of 160.00"),
        ("Closing balance:,165.00,Opening balance:,100.00\n", "", "contradicted", "on line 1 says 165.00"),
        ("Opening balance,100.00\n", total(165, "Closing balance"), "contradicted", "on line 6 says 165.00"),
        ("Closing balance,165.00\n", "", "unproved", "no total"),
    ],
)
def test_claims_above_the_header(site, above, below, proof, detail):
    site.declare(SALES.format(""))
    site.load("shop/sales", ("a.csv", above + HEADER + lines(10, 20, 30) + below))
    [found] = site.rows("select proof, proof_detail from raw_files")
    assert found[0] == proof and detail in found[1]
    assert site.value("select sum(amount) from stg_sales") == (None if proof == "contradicted" else 60)


def test_a_workbook_s_total_above_its_header(site):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        rows = [["Total", "", "", 1234.5], [], HEADER.strip().split(","), ["2025-03-13", "Rye", 2, 900.25]]
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    site.declare(SALES.format(""))
    site.load("shop/sales", ("a.xlsx", content.getvalue()))
    assert "its total on line 1 says 1,234.50" in site.value("select proof_detail from raw_files")


@pytest.mark.long
def test_a_last_total_with_a_name_of_its_own_is_held_against_all_the_groups(site):
    groups = (
        lines(12.5, 7.15) + total(19.65, "Total for Ana") + lines(20.3, 31.25, day=14) + total(51.55, "Total for Ben")
    )
    assert proof_of(site, groups + total(571.2, "Total Sales"))[0] == "contradicted"


@pytest.mark.long
def test_money_that_has_lost_its_last_zero_is_allowed_half_a_cent_a_line(site):
    assert proof_of(site, lines(*[12.5, 8, 20] * 40) + total(1624))[0] == "contradicted"


@pytest.mark.parametrize(
    "rows",
    ["2025-03-13,EUR,10\n2025-03-13,USD,5\nTotal,EUR,11\nTotal,USD,5\n", "03/04/2025,EUR,10\n03/04/2025,USD,5\n"],
)
def test_a_question_adds_no_two_currencies_together(site, rows):
    site.declare('Feed("sales", "Sales.", columns=[Day("date"), Code("currency"), Exact("amount")])')
    site.load("shop/sales", ("a.csv", "date,currency,amount\n" + rows))
    [question] = site.books.questions()
    assert question.options[0].outcome.startswith("2 records, amount 10.00 EUR and 5.00 USD")


@pytest.mark.parametrize(
    ("expected", "proof", "told"),
    [(13, "unproved", "Its lines in EUR add up"), (14, "contradicted", "make 13.00 EUR and 500.00 USD in amount")],
)
def test_a_total_from_paper_may_be_that_of_one_currency(site, expected, proof, told):
    site.declare('Feed("sales", "Sales.", columns=[Code("currency"), Exact("amount")])')
    site.drop("shop/sales/a.csv", "currency,amount\nEUR,10\nUSD,500\nEUR,3\n")
    site.books.expect("shop/sales/a.csv", amount=expected)
    site.build()
    [(found, detail)] = site.rows("select proof, proof_detail from raw_files")
    assert found == proof and told in detail
