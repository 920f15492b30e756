import gzip
import io
import json
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pytest

from pipeline_assets.errors import UsageError
from pipeline_assets_tests.readers.support import page, workbook
from pipeline_assets_tests.site import CHANGES, HONEY, REGISTER

AMOUNTS = 'Text("item"), Exact("amount", places=2)'


def declare(site, columns, options="", layout=""):
    site.declare(f'Feed("sales", "Sales.", columns=[{columns}], {options})')
    site.write("pipeline.toml", layout and f'[[layouts]]\nfeed = "shop/sales"\n{layout}\n')


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
        archive.writestr("__MACOSX/._x.csv", "clutter")
    return file.getvalue()


def test_totals_and_rows_that_keep_leaves_out_are_accounted_for_even_once_the_file_is_gone(site):
    declare(site, AMOUNTS, layout='keep = { State = ["paid"] }')
    file = site.drop("shop/sales/a.csv", "item,state,amount\nRye,Paid,1\nBun,Void,2\nTotal,,3\n")
    site.build()
    assert site.rows("select source_line, reason from old_sales order by 1") == [
        (3, "set aside: keep leaves out its State"),
        (4, "set aside: it is a totals row"),
    ]
    file.unlink()
    site.write("pipeline.toml", "")
    site.build()
    assert site.rows("select count(*), sum(amount), (select count(*) from err_sales) from stg_sales") == [(2, 3, 0)]


def test_an_encoding_is_asked_about_with_the_file_s_own_words(site):
    declare(site, AMOUNTS)
    site.drop("shop/sales/a.csv", "item,amount\nPaweł Dąbrowski,1\n".encode("cp1250"))
    site.load("shop/sales", ("b.csv", "item,amount\nRye,2\n"))
    assert (site.held(), site.column("select item from stg_sales")) == (["shop/sales/a.csv"], ["Rye"])
    assert 'it reads "Paweł Dąbrowski"' in site.messages("no_open_questions")[0]
    site.answer("windows-1250")
    assert site.column("select item from stg_sales order by 1") == ["Paweł Dąbrowski", "Rye"]


def test_debits_and_credits_are_asked_about_once(site):
    declare(site, AMOUNTS)
    site.load("shop/sales", ("a.csv", "item,amount\nRye,10.50 DR\nBun,2 CR\n"))
    assert "-8.5" in site.messages("no_open_questions")[0]
    site.answer("dr-negative")
    site.load("shop/sales", ("later.csv", "item,amount\nTea,1.00 DR\n"))
    assert (site.held(), site.value("select sum(amount) from stg_sales")) == ([], Decimal("-9.5"))


def test_values_are_exact_and_currencies_are_never_added_together(site):
    declare(site, f'{AMOUNTS}, Exact("kg", places=8), Choice("region", values=["NA", "EU"]), Name("buyer")')
    lines = "NA,$1.005,1,NA,ေဒၚျမ\n-,(0.285),1,-,ဒေါ်မြ\nC,900000,5000,eu,NA\nD,€5,1,,\n"
    site.load("shop/sales", ("a.csv", "item,amount,kg,region,buyer\n" + lines))
    assert site.rows("select item, amount * kg, region, buyer from stg_sales order by source_line") == [
        ("NA", Decimal("1.01"), "NA", "ဒေါ်မြ"),
        ("-", Decimal("-0.29"), None, "ဒေါ်မြ"),
        ("C", 4_500_000_000, "EU", None),
        ("D", None, None, None),
    ]


def test_a_time_with_an_offset_stays_on_its_clock_until_the_business_has_a_zone(site):
    declare(site, 'Time("sold"), Day("paid")')
    site.load("shop/sales", ("a.csv", "sold,paid\n2025-05-31 20:30 -0400,2025-05-31 20:30 -0400\n"))
    assert site.rows("select sold, paid from stg_sales") == [(datetime(2025, 5, 31, 20, 30), date(2025, 5, 31))]
    site.write("pipeline.toml", '[shop]\ntimezone = "UTC"\n')
    site.build()
    assert site.rows("select sold, paid from stg_sales") == [(datetime(2025, 6, 1, 0, 30), date(2025, 6, 1))]


def test_each_member_of_an_archive_is_a_file_with_versions_of_its_own(site):
    declare(site, AMOUNTS)
    may, june = "item,amount\nRye,1\n", "item,amount\nBun,2\n"
    site.drop("shop/sales/broken.zip", zipped(may=may)[:40])
    site.drop("shop/sales/april.csv.gz", gzip.compress(b"item,amount\nTea,4\n"))
    site.load(
        "shop/sales", ("all.zip", zipped(may=may, june=june)), ("all.zip", zipped(may=may + "Pie,8\n", june=june))
    )
    assert site.rows("select source_file[12:], max(version), max(status) from raw_files group by 1 order by 1") == [
        ("all.zip/june.csv", 1, "loaded"),
        ("all.zip/may.csv", 2, "loaded"),
        ("april.csv.gz", 1, "loaded"),
        ("broken.zip", 1, "refused"),
    ]
    assert site.value("select sum(amount) from stg_sales") == 15


def test_months_across_become_records_with_the_year_of_their_sheet(site):
    layout = 'unpivot = { amount = "(?P<month>Jan|Feb)" }\nfrom_sheet = "(?P<year>[0-9]{4})"\nsheets = "Plan *"'
    declare(site, f'{AMOUNTS}, Day("month", required=True)', layout=layout)

    def fill(book):
        sheet = page(
            book, [["Item", "Jan", "Feb", "Year"], ["Rent", 10, 11, 21], ["Food", 5], ["Total", 15, 11]], "Plan 2024"
        )
        sheet.write_formula("C3", "=B3*2", None, "")
        page(book, [["Item", "Jan"], ["Old", 999]], "Plan 2023").hide()

    site.load("shop/sales", ("plan.xlsx", workbook(fill)))
    assert site.rows("select source_sheet, month, sum(amount) from stg_sales group by all order by 2") == [
        ("Plan 2024", date(2024, 1, 1), 15),
        ("Plan 2024", date(2024, 2, 1), 11),
    ]
    assert "formula with no worked-out result" in site.value("select reason from err_sales")
    assert "hidden sheet not read: Plan 2023" in site.messages("nothing_passed_over")[0]


def test_headers_convert_their_units_once_or_refuse_the_file(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    layout = 'columns = { timestamp = ["Date", "Time"] }\nfrom_name = "(?P<turbine_id>T[0-9])"\nnulls = [-99.9]'
    site.write("pipeline.toml", f'[[layouts]]\nfeed = "wind/scada"\n{layout}\n')
    content = "Date,Time,Power output (MW),Wind speed [km/h],Nacelle temp (°F)\n"
    content += "2024-01-13,14:10,1.5,36,212\n2024-01-13,14:20,1,-99.90,32\n2024-01-13,,1,1,32\n"
    for name in ("T1.csv", "T2.csv", "other.csv"):  # T2's farm reports knots where a header doesn't say otherwise.
        site.drop(f"wind/scada/{name}", content)
    site.load("wind/scada", ("T1-energy.csv", content.replace("MW", "kWh")))
    values = "power_output_kw, round(wind_speed_ms, 6), round(nacelle_temp_c, 6)"
    assert site.rows(f"select {values}, count(*) from stg_scada group by all order by 1") == [
        (1000, None, 0, 2),
        (1500, 10, 100, 2),
    ]
    energy, other = site.column("select message from raw_files where status = 'refused' order by source_file")
    assert "kWh, which doesn't convert to kW" in energy and "doesn't fit from_name" in other
    assert site.column("select distinct source_line from err_scada") == [4]


def test_a_unit_with_several_sizes_refuses_the_file_until_a_layout_names_one(site):
    weights = 'Text("item"), Number("weight", unit="kg")'
    declare(site, weights)
    for unit in ("mt", "tons", "gr"):
        site.drop(f"shop/sales/{unit}.csv", f"item,weight ({unit})\nRye,2\n")
    site.build()
    assert ["more than one size" in message for message in site.messages("files_readable")] == [True] * 3
    declare(site, weights, layout='files = "mt.csv"\nunits = { weight = "t" }')
    site.build()
    assert site.column("select weight from stg_sales") == [2000]


@pytest.mark.long
def test_children_are_replaced_rejected_and_forgotten_with_their_parent(site):
    lines = 'Children("lines", columns=[Code("sku", required=True), Children("taxes", columns=[Exact("rate")])])'
    declare(site, f'Text("id", required=True), Exact("paid", required=True), {lines}', 'key=["id"]')

    def order(name, *skus, paid=1):
        return {"id": name, "paid": paid, "lines": [{"sku": sku, "taxes": [{"rate": 7}]} for sku in skus]}

    staged = "select id, sku from stg_sales_lines order by all"
    site.load(
        "shop/sales", ("a.json", json.dumps([order("A", "x", "y"), order("B", "x", None), order("C", "z", paid="?")]))
    )
    site.load("shop/sales", ("a (1).json", json.dumps([order("A", "w"), order("D")])))
    assert site.rows(staged) == [("A", "W"), ("B", "X")]
    assert site.column("select id from stg_sales_lines_taxes order by 1") == ["A", "B"]
    assert site.rows("select source_line, source_text from err_sales_lines") == [(4, '{"taxes": [{"rate": 7}]}')]
    site.ask("forget", "shop/sales/a (1).json")
    site.build()
    assert site.rows(staged) == [("A", "X"), ("A", "Y"), ("B", "X")]


def test_an_amount_that_is_an_object_in_every_record_refuses_the_file_until_it_is_mapped(site):
    declare(site, 'Text("id", required=True), Exact("total")')
    site.load("shop/sales", ("a.json", json.dumps([{"id": "A", "total": {"amount": 20}}])))
    assert "total is an object" in site.messages("files_readable")[0]
    site.write("pipeline.toml", '[[layouts]]\nfeed = "shop/sales"\ncolumns = { total = "total.amount" }\n')
    site.build()
    assert site.value("select total from stg_sales") == 20


def test_a_lone_object_is_a_list_of_one_and_no_amount(site):
    lines = 'Children("lines", columns=[Text("sku"), Whole("qty"), Children("taxes", columns=[Exact("rate")])])'
    declare(site, f'Text("id", required=True), Exact("total"), {lines}', 'key=["id"]')
    mixed = [
        {"id": "A", "total": {"amount": 20}, "lines": {"sku": "a", "qty": 3}},
        {"id": "B", "total": 5, "lines": [{"sku": "b", "qty": 1}]},
    ]
    lone = [{"id": "C", "total": 1, "lines": {"sku": '12" c', "qty": 2, "taxes": {"rate": 7}}}, {"id": "D", "total": 2}]
    site.load("shop/sales", ("a.json", json.dumps(mixed)), ("b.json", json.dumps(lone)))
    assert site.rows("select id, sku, qty from stg_sales_lines order by 1") == [
        ("A", "a", 3),
        ("B", "b", 1),
        ("C", '12" c', 2),
    ]
    assert site.rows("select id, rate from stg_sales_lines_taxes") == [("C", 7)]
    assert site.column("select reason from err_sales") == ['total is "{"amount": 20}": expected a number']


def test_a_wrong_choice_in_a_private_feed_is_told_once_and_as_what_it_is(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/component-changes", ("a.csv", CHANGES + "T1,2024-02-01,tower,Old,New,Lars Jensen\n"))
    assert site.column("select reason from err_component_changes") == [
        "component_type is not valid: expected gearbox, blade, software or generator"
    ]


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ('encoding = "klingon"', "not an encoding"),
        ('from_name = "T[0-9]"', "needs a group"),
        ('from_name = "(?P<point>.*"', "not a regular expression"),
        ('unpivot = { weight_kg = "(?P<who>.*) kg" }', "no column who"),
        ("values = { grades = { x = 1 } }", "no column grades"),
    ],
)
def test_a_mistake_in_a_layout_is_named(site, setting, said):
    site.drop("honey/harvest-data/a.csv", HONEY)
    site.write("pipeline.toml", f'[[layouts]]\nfeed = "honey/harvest-data"\n{setting}\n')
    with pytest.raises(UsageError, match=said):
        site.context("honey")
