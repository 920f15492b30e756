import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers import encoding
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL, NOTE, REPEATED_HEADER
from pipeline_assets_tests.readers.support import tables

MARKS = {None: "", **dict.fromkeys(ClaimKind, "*"), REPEATED_HEADER: "*", NOTE: "*", DOUBTFUL_TOTAL: "?"}
# A line that ends in * is set aside, and one that ends in ? is an error.
TABLES = [
    "Day,Campaign,Cost,Currency|2025-03-13,Brand,300.50,EUR|2025-03-14,Brand,310.25,EUR|Total: Account,--,610.75,EUR*",
    "Status,Day,Campaign,Cost|On,2025-03-13,A,3.50|On,2025-03-14,B,4.25|Total: Account,2025-03-13,--,3.50?|"
    "Total: Account,2025-03-14,--,4.25?",
    "Date,Type,Credit|2025-03-13,initial_available_balance,2000?|2025-03-14,release,225|2025-03-15,release,124",
    "Name,Job,Type,Pay|Ann,Cook,Regular,211|Bob,Bar,Regular,163|,Bar,Overtime,17|,Totals,Tips,12?|,,Gross,192?|"
    "Payroll Totals,Cook,Regular,211?|,Bar,Regular,163?",
    "Item,Shop,Amount|Rye,N,20|Bun,N,30|Total Gym towel,N,50|Subtotal,,100*|Tea,S,1|Grand Total,,101*",
    "Item,Amount|Rye,20|Total Gym towel,20|Colgate,5|Colgate Total,5|TOTAL:,999*",
    "Item,Jan|Housing,|Rent,20|Total Housing,21*|Food,3|Fuel,4|Total living,7*|Total expenses,28*|Net income,9*",
    "Region,Item,Amount|North,Rye,1|North,Bun,2|North Total,,3*|South,Rye,4|South,Total South,4*",
    "Date,Payee,Amount|2025-03-13,Shop,-9|2025-03-14,TOTAL,-45|2025-03-15,Total sales,3|2025-03-16,Shop,-1",
    "Date,Payee,Amount|2025-03-13,Shop,-9|2025-03-14,Shop,-1|2025-03-14,Total,-10*|2025-03-15,A,2|2025-03-15,Total,3*",
    "Date,Payee,Amount|2025-03-13,Shop,-9|2025-03-14,Shop,-1|2025-03-15,TOTAL,-45?",
    "Date,Item,Qty,Amount|2025-03-13,Rye,1,4|2025-03-14,Bun,2,6|,,3,10*|,,,77",
    "Datum;Text;Betrag|13.03.2025;A;1.000,50|14.03.2025;B;2,00|;Summe März;1.002,50*|Kontostand;5,00*",
    "Name,Date,Kg|Sum,2025-03-13,4|Soma,2025-03-13,5|Name,Date,Kg*|Nan,2025-03-14,1|March total,2025-03-31,1*",
    "Id,Name,Kg|1,Ana,4|2,Rui,5|Total for week one,,*",
    "Item,Amount|Rye,20|Bun,30|Total Gym towel,50?|Tea,1",
    "Date,Payee,Ref,Paid|2025-03-13,A,x,9|2025-03-14,TOTAL,,45|2025-03-14,TOTAL 4521,,3|2025-03-15,B,y,1|,TOTAL,,58*",
    "Item,Q1,Q2,Q3,Q4|Home,3,4,9,5*|Rent,2,2,1,4|Gas,1,2,8,1|Car,7,5,9,3*|Oil,6,1,2,2|Tax,1,4,7,1|All,10,9,18,8*",
    "Item,Q1,Q2,Q3,Q4|Rent,300,300,300,300|Power,100,100,100,100|Food,200,200,200,200",
    "Item,Qty,Net,Tax,Gross|Rye,2,20,4,24|Bun,3,30,6,36|Tea,5,50,10,60",
    "Rating,Votes|Good,5|Average,3|Poor,2|Total,10*|Average,3.3*",
    "Shop,Town,Rating,Sales|A,Beira,Good,5|B,,Average,3|C,Dondo,Poor,2|Sum,Buzi,Good,1",
    "Date,Name,Kg,Moisture|2025-03-13,Ana,10,14|2025-03-14,Rui,25,average|2025-03-15,Nan,7,12",
    "Name,Date,Kg|Ana,2025-03-13,4|May Sum,2025-03-13,7?|Rui,2025-03-14,1",
    "Name,Date,Kg|Ana,2025-03-13,4|Rui,2025-03-14,1|March sum,2025-03-31,5*",
    "Id,Date,Kg|1,2025-03-13,4|2,2025-03-14,5|Total,2025-03-14,9*",
    "Item,Amount|Rent,800|Power,90|Housing,890*|Food,300|Fuel,50|Living,350*|Total,1240*",
    "Item,Amount|Housing,890*|Rent,800|Power,90|Living,300*|Food,300|Total,1190*",
    "Item,Amount|Rye,20|Bun,30|Cake,50|Tea,1|Total,101*",
    "Date,Item,Amount|2025-03-13,Rye,4|2025-03-13,Bun,4|2025-03-13,Takings,8*|2025-03-14,Tea,1|,Total,9*",
    "Date,Payee,Amount|2025-03-01,Opening balance,100*|2025-03-02,Shop,-9|2025-03-03,Closing balance,91*",
    "Date,Payee,Amount,Balance|2025-03-01,Opening balance,,100*|2025-03-02,Shop,-9,91|2025-03-03,Shop,-1,90",
    "Date,Details,Out,In|13/03/2025,Balance b/f,,100*|13/03/2025,Shop,12,|14/03/2025,A,,5|31/03/2025,Balance c/f,93,*",
    "Date;Texte;Débit;Crédit|01/03/25;ANCIEN SOLDE;;90*|15/03/25;TOTAL ENERGIES;60;|16/03/25;B;;5|17/03/25;C;1;|"
    "31/03/25;NOUVEAU SOLDE AU 31/03/25;;35*",
    "Date,Payee,Amount|03/01/25,Previous Balance,100?|03/13/25,New Balance,80|03/14/25,B,5|03/31/25,New Balance,185*",
    "Date,Payee,Amount|03/31/25,New Balance,185?|03/14/25,A,80|03/13/25,B,5|03/01/25,Previous Balance,100?",
    "Date,Payee,Amount|03/13/25,NEW BALANCE,80|03/14/25,A,5|03/15/25,New Balance,70|03/16/25,B,1",
    "Date,Payee,Amount|03/13/25,A,80|03/14/25,B,5|03/15/25,New Balance,70?",
    "Nome,Data,Kg,Tipo,Preço|Ana,14/10/24,12,A,36|Rui,15/10/24,10,B,24|Total do mês,31/10/24,22,,60*",
    "Nome,Data,Kg,Tipo,Preço|Ana,14/10/24,12,A,36|Rui,15/10/24,10,B,24|Total colhido,31/10/24,22,,60*",
    "Date,Payee,Amount|2025-03-13,A,4|2025-03-14,B,5|2025-03-31,Total collected,9?",
    "Date,Payee,Out,In|13/03/25,A,12,|14/03/25,B,,50|17/03/25,C,3,|STATEMENT SUMMARY :-,,,*|"
    "Opening Balance,,Debits,Credits*|110,,15,50*|,,Dr Count,Cr Count*|,,2,1*",
    "Housing,Jan,Feb|Rent,1,2|Power,1,2|Food,Jan,Feb*|Bread,1,2|Tea,3,4|Name only,,",
    "Pozycja;Kwota|Czynsz;800|Prąd;90|Woda;300|Gaz;45|Razem;1235?",
    "Kalem,Tutar|Toplam,36.46?|Un,10.21|Tuz,4.15|Yağ,22.10",
    "Date,Text,Amount|2025-03-13,A,-9.11|2025-03-14,B,920.55|2025-03-15,A,-40.00|2025-03-31,Celkem,871.44?",
    "Date,Text,Kg|2025-03-13,A,9.11|2025-03-13,B,2.5|2025-03-13,C,4.3|2025-03-13,Jumlah,15.91?|"
    "2025-03-14,A,3.1|2025-03-14,B,5|2025-03-14,Jumlah,8.1?",
    "Date,Shop,Sales|2025-03-13,N,110.10|2025-03-13,S,120.25|2025-03-13,All,230.35?|2025-03-14,N,70|"
    "2025-03-14,S,33.30|2025-03-14,All,103.30?|2025-03-15,N,7.00",
    "Day,Sales|Mon,910.12|Tue,120.25|Wed,98.00|Week 11,1128.37?|Mon,70.00|Week 12,70.00?",
    "Item,Amount|A,11|B,15|C,4|A,22|D,52|C,4|E,10|F,21|G,9|C,4|H,48|I,18",
    "Batch,Shift|" + "|".join(f"B{n}x,{n % 3 + 1}" for n in range(60)),
    "Receipt,Amount|R1,1.99|R2,2.49|R3,4.48|R4,1.99|R5,1.99",
    "Account,Side,Amount|Rent,D,800.10|Power,D,90.25|Water,D,30.00|Bank,C,920.35",
    f"Date,Payee,Amount|2025-03-13,{'1' * 70} TOTAL,9|2025-03-14,{'20' * 40}x,5|2025-03-15,A,1",
    "Item,Amount|Rye,10|Bun,20|Tea,30|Cake,60",
    "Date,Item,Amount|January,,*|2025-01-13,Rye,1|2025-01-14,Bun,2|2025-01-15,Tea,3|Printed by the till,,*",
]


def marked(folder, table, **options):
    lines = [line.rstrip("*?") for line in table.split("|")]
    [(_, records)] = tables(folder, "\n".join(lines), **options)
    return "|".join([lines[0], *(lines[line - 1] + MARKS[problem] for line, _, problem in records)])


@pytest.mark.parametrize("table", TABLES)
def test_totals_are_told_from_records(tmp_path, table):
    assert marked(tmp_path, table) == table


def test_a_label_can_be_declared_no_total(tmp_path):
    table = "Item,Amount|Rye,20|Total,5"
    assert marked(tmp_path, table, not_totals=["total"]) == table


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.integers(1, 99_999), min_size=2, max_size=4), min_size=1, max_size=4),
    st.sampled_from(["Total {},", "{} total,", "Subtotal,", ",", ",Total", "Summe {},"]),
)
def test_only_the_items_of_a_grouped_report_are_records(tmp_path, groups, label):
    lines = ["Group,Item,Amount"]
    for name, cents in zip(["Rent", "Food", "Fuel", "Wages"], groups, strict=False):
        lines += [*(f"{name},Item,{cent / 100}" for cent in cents), f"{label.format(name)},{sum(cents) / 100}*"]
    table = "|".join([*lines, f"{label.format('year')},{sum(map(sum, groups)) / 100}*"])
    assert marked(tmp_path, table) == table


def test_a_bare_last_figure_of_a_long_file_is_no_record(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 3_000)
    table = "Item,Amount|" + "Rye,2|" * 900 + ",1800?"
    assert marked(tmp_path, table) == table


def test_a_total_on_a_last_line_with_no_line_feed_is_found_below_many_rows(tmp_path):
    table = "Item,Amount|" + "Rye,2|" * 300 + ",600*"
    assert marked(tmp_path, table) == table
