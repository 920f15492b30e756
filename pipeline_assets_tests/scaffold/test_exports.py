"""Synthetic exports in the manner of well-known shops and banks, each taken to its monthly totals with no editing."""

import json
import re
from datetime import date
from decimal import Decimal

import pytest

from pipeline_assets_tests.readers.support import page, workbook
from pipeline_assets_tests.site import Site

SHOPIFY = """\
Name,Email,Financial Status,Paid at,Accepts Marketing,Currency,Subtotal,Shipping,Total,Created at,Lineitem quantity,\
Lineitem name,Lineitem price,Billing Zip,Billing Phone,Notes,Id,Tax 1 Name
#1003,c@example.com,paid,2025-02-01 09:00:05 -0500,no,USD,12.00,0.00,12.00,2025-02-01 09:00:00 -0500,1,\
Total Gym towel,12.00,'02134,+16175550100,,5123456789003,MA Tax 6.25%
#1002,b@example.com,paid,2025-02-01 00:00:05 -0500,yes,USD,28.00,5.00,33.00,2025-01-31 23:59:58 -0500,2,\
Mug,9.00,'10001,(212) 555-0100,"Ring twice,
then wait",5123456789002,
#1002,b@example.com,,,,,,,,2025-01-31 23:59:58 -0500,1,"Poster 12"" x 18\""",10.00,,,,,
#1001,a@example.com,paid,2025-01-14 10:00:05 -0500,no,USD,9.00,5.00,14.00,2025-01-14 10:00:00 -0500,1,\
Mug,9.00,'94107,,,5123456789001,
"""
STRIPE = """\
id,Type,Source,Amount,Fee,Net,Currency,Created (UTC),Available On (UTC),Description
txn_1A,charge,ch_1A,"1,200.00",35.10,"1,164.90",usd,2025-01-14 10:00,2025-01-16 00:00,Invoice 1
txn_1B,refund,re_1B,-200.00,0.00,-200.00,usd,2025-01-20 11:00,2025-01-20 11:00,Refund
txn_1C,charge,ch_1C,50.00,1.75,48.25,eur,2025-01-21 12:00,2025-01-23 00:00,Invoice 2
txn_1D,charge,ch_1D,80.00,2.62,77.38,usd,2025-02-03 09:30,2025-02-05 00:00,Invoice 3
"""
PAYPAL = """\ufeff\
"Date","Time","TimeZone","Name","Type","Status","Currency","Gross","Fee","Net","Transaction ID","Balance"
"01/14/2025","08:15:02","PST","Buyer A","Payment","Completed","USD","1,050.00","-30.75","1,019.25","1A2","1,019.25"
"01/20/2025","17:40:11","PST","Buyer B","Payment Refund","Completed","USD","-50.00","1.45","-48.55","3E4","970.70"
"02/03/2025","09:01:00","PST","Buyer C","Payment","Completed","USD","20.00","-0.88","19.12","5C6","989.82"
"""
SQUARE = """\
Date,Time,Time Zone,Gross Sales,Discounts,Net Sales,Tip,Card Brand,PAN Suffix,Transaction ID,Description
01/14/25,08:15:02,Eastern Time (US & Canada),"$1,204.50",-$4.50,"$1,200.00",$0.00,Visa,0042,a1B,"2 x Cake, Tea"
01/31/25,19:00:00,Eastern Time (US & Canada),-$4.00,$0.00,-$4.00,$0.00,,,c2D,Refund
02/03/25,09:01:00,Eastern Time (US & Canada),$6.25,$0.00,$6.25,$1.00,Visa,1234,e3F,Bun
"""
QUICKBOOKS = """\
Synthetic Bakery,,,,,,,
Sales by Customer Detail,,,,,,,
January - February 2025,,,,,,,

,Date,Transaction Type,Num,Qty,Sales Price,Amount,Balance
Customer A,,,,,,,
,01/14/2025,Invoice,1001,2.00,600.00,"1,200.00","1,200.00"
,02/03/2025,Invoice,1003,1.00,80.00,80.00,"1,280.00"
Total for Customer A,,,,,,"$1,280.00",
Customer B,,,,,,,
,01/20/2025,Refund,1002,-1.00,30.00,-30.00,-30.00
Total for Customer B,,,,,,-$30.00,
TOTAL,,,,,,"$1,250.00",

"Accrual basis Monday, March 3, 2025 09:00 AM",,,,,,,
"""
US_BANK_WITH_SUMMARY = """\
Description,,Summary Amt.
Beginning balance as of 01/01/2025,,"1,000.00"
Total credits,,"2,500.00"
Total debits,,"-145.10"
Ending balance as of 02/28/2025,,"3,354.90"

Date,Description,Amount,Running Bal.
01/01/2025,Beginning balance as of 01/01/2025,,"1,000.00"
01/15/2025,"PAYROLL","2,500.00","3,500.00"
01/16/2025,"TOTAL WINE AND MORE","-100.10","3,399.90"
02/03/2025,"GROCER","-45.00","3,354.90"
"""
US_BANK_WITH_SPARE_COMMAS = """\
Details,Posting Date,Description,Amount,Type,Balance,Check or Slip #
DEBIT,02/03/2025,"GROCER",-45.00,DEBIT_CARD,2355.00,,
CHECK,01/16/2025,"CHECK 101",-100.00,CHECK_PAID,2400.00,101,
CREDIT,01/15/2025,"PAYROLL",2500.00,ACH_CREDIT,2500.00,,
"""
US_BANK_WITHOUT_HEADER = """\
"01/15/2025","2500.00","*","","PAYROLL"
"01/16/2025","-4.50","*","","COFFEE"
"01/16/2025","-4.50","*","","COFFEE"
"02/03/2025","-45.00","*","","GROCER"
"""
BRITISH_BANK = """\
"Account Name:","Current ****12345"
"Account Balance:","£2,350.50"

"Date","Transaction type","Description","Paid out","Paid in","Balance"
"15 Jan 2025","Bank credit","WAGES","","£2,500.00","£2,500.00"
"16 Jan 2025","Card","TOTAL","£104.50","","£2,395.50"
"03 Feb 2025","Direct debit","WATER","£45.00","","£2,350.50"
""".encode("cp1252")
BRITISH_CARD = (
    "Date,Sort Code,Details,Amount\n15/01/2025,'12-34-56,PAYMENT,200.00 CR\n16/01/2025,'12-34-56,SHOP,10.50 DR\n"
)
GERMAN_BANK = """\
Umsatzanzeige;Datei erstellt am: 03.03.2025 09:00

IBAN;DE00 0000 0000 0000 0000 00
Zeitraum;01.01.2025 - 28.02.2025
Saldo;2.350,50;EUR

Buchung;Valuta;Auftraggeber/Empfänger;Verwendungszweck;Saldo;Währung;Betrag;Währung
03.02.2025;31.01.2025;Stadtwerke;Abschlag für Februar;2.350,50;EUR;-45;EUR
16.01.2025;16.01.2025;Bäckerei Müller;Brötchen, Kaffee;2.395,50;EUR;-104,50;EUR
15.01.2025;15.01.2025;Arbeitgeber;Gehalt;2.500,00;EUR;2.500,00;EUR
Kontostand;28.02.2025;;;2.350,50;EUR
""".encode("cp1252")
GERMAN_BANK_WITH_SIDES = """\
Buchungstag;Empfänger;Umsatz;Währung;
15.01.25;Arbeitgeber;2.500,00;EUR;H
16.01.25;Bäckerei;104,50;EUR;S
03.02.25;Stadtwerke;45,00;EUR;S
"""
ORDERS = json.dumps(
    {
        "orders": [
            {"id": n, "created_at": f"2025-0{n}-28T23:30:00-05:00", "total": {"amount": f"{n}0.10", "currency": "EUR"}}
            | {"tags": ["web"], "lines": [{"id": n, "qty": n, "taxes": [{"amount": 1}]}]}
            for n in (1, 2)
        ]
    }
)


def hand_kept(book):
    rows = [["Takings 2025"], [], ["Date", "Item", "Amount"]]
    rows += [[date(2025, 1, 14), "Rye", 4.1], [None, "Bun", 0.2], [None, "January"]]
    sheet = page(book, [*rows, [date(2025, 2, 3), "Tea", 2], [], [None, "So far"]])
    sheet.write_formula("C6", "=SUM(C4:C5)", None, 4.3)
    sheet.write_formula("C9", "=C6+C7", None, 6.3)


EXPORTS = [
    ("orders_export.csv", SHOPIFY, "", "sum(total)", "47", "12"),
    ("balance_history.csv", STRIPE, "", "sum(net) filter (currency = 'usd')", "964.90", "77.38"),
    ("Download.CSV", PAYPAL, "", "sum(gross)", "1000", "20"),
    ("transactions-2025.csv", SQUARE, "", "sum(net_sales)", "1196", "6.25"),
    ("report.csv", QUICKBOOKS, "", "sum(amount)", "1170", "80"),
    ("stmt.csv", US_BANK_WITH_SUMMARY, "", "sum(amount)", "2399.90", "-45"),
    ("activity.csv", US_BANK_WITH_SPARE_COMMAS, "", "sum(amount)", "2400", "-45"),
    ("checking1.csv", US_BANK_WITHOUT_HEADER, "", "sum(column_2)", "2491", "-45"),
    ("statement.csv", BRITISH_BANK, "", "sum(paid_out)", "104.50", "45"),
    ("card.csv", BRITISH_CARD + "03/02/2025,,SHOP,1 DR\n", "--negative DR", "sum(amount)", "189.50", "-1"),
    ("Umsatzanzeige.csv", GERMAN_BANK, "", "sum(betrag)", "2395.50", "-45"),
    ("umsaetze.csv", GERMAN_BANK_WITH_SIDES, "", "sum(umsatz) filter (column_5 = 'S')", "104.50", "45"),
    ("orders.json", ORDERS, "", "sum(total_amount)", "10.10", "20.10"),
    ("takings.xlsx", workbook(hand_kept), "--fill-down Date", "sum(amount)", "4.30", "2"),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """One business with a feed for each export, since each build has a fixed cost."""
    site = Site(tmp_path_factory.mktemp("exports"))
    for number, (name, content, flags, *_) in enumerate(EXPORTS):
        site.ask("new", "shop", "--from", str(site.write(name, content)), "--feed", f"f{number}", *flags.split())
    site.build("shop")
    return site


@pytest.mark.parametrize("number", range(len(EXPORTS)), ids=[export[0] for export in EXPORTS])
def test_an_export_gives_its_monthly_totals(shop, number):
    *_, total, january, february = EXPORTS[number]
    mart = f"fct_daily_f{number}"
    day, *others = shop.column(f"select column_name from (describe {mart})")
    months = f"select {total} from {mart} where {day} is not null group by month({day}) order by month({day})"
    assert shop.column(months) == [Decimal(january), Decimal(february)]
    assert shop.rows(f"from err_f{number}") == []
    assert [name for name in others if re.search(r"bal(ance)?$|price|saldo|^id$|^num$|suffix|slip|zip", name)] == []


def test_each_currency_and_side_has_metrics_of_its_own(shop):
    [totals] = json.loads(shop.ask("metrics", "shop", "net_usd", "net_eur", "umsatz_s", "--format", "json"))
    assert totals == {"net_usd": 1042.28, "net_eur": 48.25, "umsatz_s": 149.5}
