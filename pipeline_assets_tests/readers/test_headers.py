import pytest

from pipeline_assets.readers.headers import distinct_names
from pipeline_assets_tests.readers.support import read, tables

SALES = "2025-03-13,Rye,4.50\n2025-03-14,Bun,6.25\n"
SUMMARY = "Description,,Summary Amt.\nBeginning balance,,100.00\nTotal credits,,10.75\nEnding balance,,110.75\n\n"


@pytest.mark.parametrize(
    ("content", "header", "first_line"),
    [
        ("Sales, March\n\nDate,Item,Amount\n" + SALES, "Date|Item|Amount", 4),
        (SUMMARY + "Date,Description,Amount\n" + SALES, "Date|Description|Amount", 7),
        ("Konto:;DE00 1234\nSaldo:;1,50 EUR\n\nTag;Text;Betrag\n13.03.25;A;4,50\n", "Tag|Text|Betrag", 5),
        ("Name;Address\nAna;Rua A, 5, Beira\nRui;Rua B, 6, Dondo\n", "Name|Address", 2),
        (",Item,Group\nx,Rye,Bread\ny,Bun,Bread\n", "|Item|Group", 2),
        ("Item,2023,2024\nRent,10,11\nFood,5,6\n", "Item|2023|2024", 2),
        ("Item,01/01/2025,01/02/2025\nRent,10,11\n", "Item|01/01/2025|01/02/2025", 2),
        ("Profit and Loss,\nMarch,\n\n,Total\nSales,10\nRent,4\n", "|Total", 5),
        (",N,,S,\nItem,Plan,Actual,Plan,Actual\nRent,1,2,3,4\n", "Item|N Plan|N Actual|S Plan|S Actual", 3),
        ("Sale,,Money\nDate,Item,Amount\n" + SALES, "Date|Item|Amount", 3),
        ("Time,Power,Wind\n,MW,m/s\n2025-03-13 10:00,1.5,9\n", "Time|Power (MW)|Wind (m/s)", 3),
        (SALES, "column 1|column 2|column 3", 1),
        ("Rye;4,50\nBun;6,25\nEnd of list;\n", "column 1|column 2", 1),
        ('"03/13/2025","-4.50","*","","SHOP"\n', "column 1|column 2|column 3|column 4|column 5", 1),
    ],
)  # fmt: skip
def test_a_header_is_found_by_its_shape(tmp_path, content, header, first_line):
    [(sheet, records)] = tables(tmp_path, content)
    assert ("|".join(sheet.header), records[0][0]) == (header, first_line)


def test_header_rows_says_how_many_rows_name_the_columns(tmp_path):
    assert [line for line, _, _ in read(tmp_path, "a,b,c\nx,y,z\n", header_rows=0)] == [1, 2]
    [(sheet, _)] = tables(tmp_path, "Sale,,Money\nDate,Item,Amount\n" + SALES, header_rows=2)
    assert sheet.header == ("Sale Date", "Sale Item", "Money Amount")


def test_every_column_gets_a_name_of_its_own():
    names = distinct_names(["Amount", "", "#", "AMOUNT", "Amount %", "Amount"])
    assert names == ["Amount", "column 2", "column 3", "AMOUNT (2)", "Amount %", "Amount (3)"]
