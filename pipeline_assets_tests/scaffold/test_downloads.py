"""Banks' downloads whose first file shows only a part of what they can hold."""

import pytest

from pipeline_assets import Books
from pipeline_assets_tests.scaffold.test_sums import dated

pytestmark = pytest.mark.long

FLOWS = {"money_in": 50, "money_out": 20, "net": 30}


def loaded(site, header, rows, later):
    Books.new(site.root, "shop", [site.write("sales.csv", dated(header, rows))])
    site.load("shop/sales", ("later.csv", dated(header, later, month=4)))
    names = [name for name in site.books.metric_catalog().metrics if name != "record_count"]
    return {name: float(total or 0) for name, total in site.books.metrics(*names).row(0, named=True).items()}


@pytest.mark.parametrize(
    ("header", "rows", "later", "sums"),
    [
        (
            "Orig currency,Orig amount,Payment currency,Amount",
            ["USD,76,EUR,-70", "EUR,5,EUR,-5"],
            [],
            {"orig_amount_eur": 5, "orig_amount_usd": 76, "amount": -75},
        ),
        (
            "Amount,Original currency,Rate,Currency,Debit",
            ["2050,JPY,0.006,CHF,12", "7,CHF,,CHF,7"],
            [],
            {"amount_chf": 7, "amount_jpy": 2050, "debit": 19},
        ),
        (
            "Amount,Currency,Converted amount,Fee,Converted currency",
            ["100,jpy,1.15,0.45,cad", "7,cad,7.00,0.30,cad"],
            [],
            {"amount_cad": 7, "amount_jpy": 100, "converted_amount": 8.15},
        ),
        ("Munt,Bedrag in EUR", ["USD,-70", "EUR,-5"], [], {"bedrag_in_eur": -75}),
        ("Umsatz,", ["3,S", "4,S"], ["50,H"], {"umsatz_h": 50, "umsatz_s": 7}),
        ("Bedrag,Type", ["3,Debet", "50,Credit"], [], {"bedrag_credit": 50, "bedrag_debet": 3}),
        ("Jumlah,", ["3,DB", "50,CR"], [], {"jumlah_cr": 50, "jumlah_db": 3}),
        ("Net,Impact sur le solde", ["-7,Mémo", "-7,Débit"], [], {"net": -7}),
        ("Amount,", ["70.00,", "+11.00,CR"], [], {"amount": 59}),
        ("Income,Expenses", ["$120.00,$-", "$-,$45.00"], [], {"income": 120, "expenses": 45}),
        ("Debit,Credit", ["19,-", "41,-"], ["-,50"], {"debit": 60, "credit": 50}),
        ("Card type,Amount", ["DEBIT,5", "CREDIT,12"], [",90"], {"amount": 107}),
        ("Amount,Decline reason", ["-5,", "-99,NO_FUNDS"], [], {"amount": -5}),
        ("Status,Amount", ["succeeded,31", "requires_action,16"], [], {"amount": 31}),
        ("Type,Total", ["SPEND,49", "RECEIVE,500"], [], {"total_receive": 500, "total_spend": 49}),
        ("Qtd,Valor unitario", ['3.0,"0,90 €"', '1.0,"1,20 €"'], [], {"qtd": 4, "amount": 3.9}),
        ("Sales,Discount,Tax 5%", ["20,0.15,1", "60,0,3"], [], {"sales": 80, "tax_5_pct": 4}),
        ("#Kwota,Ut fra konto", ["-7,3.50", "2,10.25"], [], {"kwota": -5, "ut_fra_konto": 13.75}),
    ],
)
def test_its_sums(site, header, rows, later, sums):
    assert loaded(site, header, rows, later) == sums


@pytest.mark.parametrize(
    ("header", "rows", "later"),
    [
        ("Type,Amount,Balance", ["Debit,3,97", "Debit,8,89", "Debit,9,80"], ["Credit,50,130"]),
        ("Belastung CHF,Gutschrift CHF,Saldo", ["3,,97", "8,,89", "9,,80"], [",50,130"]),
        ("Debit,Credit,Balance", ["-3,,97", "-8,,89", "-9,,80"], [",50,130"]),
        ("Brutto,Abzug,Netto,Saldo", ["-3,0,-3,97", "-8,0,-8,89", "-9,0,-9,80"], ["52,-2,50,130"]),
        ("Importe,Comisión,Saldo", ["-3,0,97", "-8,0,89", "-9,0,80"], ["52,2,130"]),
        ("Type,Amount,Balance", ["Purchase,3,103", "Purchase,8,111", "Purchase,9,120"], ["Payment,-50,70"]),
        (
            "Type,Net,Balance,Balance Impact",
            ["Pay,-3,97,Debit", "Hold,-8,97,Memo", "Pay,-8,89,Debit", "Pay,-9,80,Debit"],
            ["Pay,20,100,Credit", "Refund,10,110,Credit", "Pay,20,130,Credit"],
        ),
    ],
)
def test_its_balance_holds_in_the_next_download(site, header, rows, later):
    sums = loaded(site, header, rows, later)
    assert ({name: sums[name] for name in FLOWS}, site.messages()) == (FLOWS, [])


def test_amounts_that_come_in_a_column_that_was_empty_are_named(site):
    loaded(site, "Uttag,Insatt", ["3.50,", "8.00,"], [",5000"])
    assert "insatt was empty at first" in site.messages("insatt_has_no_amounts")[0]
    assert "Some amounts are in no total." in site.books.run().report.read_text(encoding="utf-8")


@pytest.mark.parametrize(("closing", "proof"), [("433.60", "proved"), ("430.10", "contradicted")])
def test_unsigned_lines_lead_to_the_closing_balance_by_their_sides(site, closing, proof):
    rows = ["Opening balance,321.17,K", "Acme,125.40,K", "Cafe,3.50,D", "Rent,9.47,D", f"Closing balance,{closing},K"]
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Text,Amount,D/K", rows))])
    site.build("shop")
    assert site.column("select proof from raw_files") == [proof]


def test_a_payout_that_the_first_file_lacked_stops_the_run(site):
    assert loaded(site, "Type,Amount", ["charge,60", "refund,-5"], []) == {"amount": 55}
    site.drop("shop/sales/may.csv", dated("Type,Amount", ["payout,-50"], month=5))
    assert "is payout have money that other" in "".join(outcome.failure for outcome in site.attempt().values())


def test_an_amount_with_no_side_is_named(site):
    loaded(site, "Side,Amount", ["Debit,3", "Credit,50"], [",7"])
    assert site.messages("has_metrics")[0].startswith("An empty cell is a new side")


def test_with_no_dates_the_page_still_keeps_currencies_apart(site):
    Books.new(site.root, "shop", [site.write("sales.csv", "Title,Amount,Unit\nA,51,EUR\nB,20000,JPY\nC,7,EUR\n")])
    page = Books(site.root, "shop").run().report.read_text(encoding="utf-8")
    assert "Amount (EUR)" in page and "20,058" not in page


def test_the_page_names_a_price_that_cannot_be_read(site):
    loaded(site, "Qty,Unit price", ["2,4.00", "12,0.50"], ["3,four"])
    page = site.books.run().report.read_text(encoding="utf-8")
    assert "Nothing needs you" not in page and "unit price" in page.lower()


def test_keep_knows_a_code_that_has_become_a_decimal(site):
    first = site.write("sales.csv", dated("Code,Amount", ["3130,5", "7,9"]))
    Books.new(site.root, "shop", [first], keep=["Code=3130"])
    site.load("shop/sales", ("b.csv", dated("Code,Amount", ["3130.0,20"], month=4)))
    assert site.books.metrics("amount").item() == 25


def test_foreign_amounts_that_come_later_are_not_added_together(site):
    sums = loaded(site, "Amount,Original Amount,Original Currency", ["-5,,"], ["-9,10,USD", "-42,5000,JPY"])
    assert sums == {"amount": -56, "original_amount_other": 0} and len(site.messages("has_metrics")) == 2
