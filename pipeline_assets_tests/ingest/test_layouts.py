import io
import json
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter

from pipeline_assets_tests.site import HONEY, MILL, REGISTER, SCADA

LAYOUT = '[[layouts]]\nfeed = "honey/harvest-data"\n'
VALUES = "select collection_date, weight_kg::double from stg_harvests order by source_file, source_line"


def test_a_changed_layout_reaches_a_file_that_is_gone(site):
    file = site.drop("honey/harvest-data/a.csv", HONEY[:-1] + ",net\nAna,2024-03-05,5,A,9,4\n")
    site.build("honey")
    assert "Unknown columns (net)" in site.ask("status")
    file.unlink()
    site.write("pipeline.toml", LAYOUT + 'columns = { weight_kg = "net" }\nconstants = { collection_point = "Buzi" }\n')
    site.build()
    assert site.rows("select weight_kg, collection_point from fct_harvests") == [(4, "Buzi")]
    assert site.rows("select weight_kg, collection_point from raw_harvests") == [("4", "Buzi")]


def test_a_refused_file_loads_once_a_layout_names_its_columns_and_stays_if_both_go(site):
    file = site.drop("honey/harvest-data/a.csv", "who,date,kg,grade,price\nAna,03 25 2024,5,A,9\n")
    site.build("honey")
    assert "beekeeper_name" in site.messages("files_readable")[0]
    site.write("pipeline.toml", LAYOUT + 'columns = { beekeeper_name = "Who" }\ndate_format = "%m %d %Y"\n')
    site.build()
    assert (site.rows(VALUES), site.messages("files_readable")) == ([(date(2024, 3, 25), 5)], [])
    file.unlink()
    site.write("pipeline.toml", "")
    site.build()
    assert site.value("select beekeeper_name from fct_harvests") == "Ana"


def test_every_sheet_with_the_header_is_read_in_its_own_units(site):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, unit, weight in (("March", "kg", 1.234), ("Notes", "", ""), ("April", "lbs", "10,0")):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["name", "date", unit, "grade", "price"])
            sheet.write_row(1, 0, [name, "2024-03-05", weight, "A", 9])
    site.load("honey/harvest-data", ("a.xlsx", file.getvalue()))
    assert site.column("select weight_kg::double from stg_harvests order by 1") == [1.234, 4.5359237]
    assert "Notes" in site.messages("nothing_passed_over")[0]
    assert "(sheet April)  April | 2024-03-05 | 10,0" in site.ask(
        "trace", "honey", "fct_harvests", "--where", "weight_kg > 2"
    )


def test_two_columns_that_could_be_the_same_are_refused(site):
    site.load("honey/harvest-data", ("a.csv", "name,date,kg,KG,grade,price\nAna,2024-03-05,1,2,A,9\n"))
    assert "columns 3 and 4 could both be weight_kg" in site.messages("files_readable")[0]


def test_a_second_header_in_another_order_is_refused_and_a_commented_one_is_passed_over(site):
    record = "Ana,2024-03-05,1,A,9\n"
    site.drop("honey/harvest-data/a.csv", "# " + HONEY + HONEY + record)
    site.load("honey/harvest-data", ("b.csv", HONEY + record + "name,date,price,grade,kg\n" + record))
    assert site.rows("select source_line, is_valid from stg_harvests") == [(3, True)]
    assert "b.csv is refused. Line 3 is a second header" in site.messages("files_readable")[0]


def test_a_second_header_is_found_in_a_feed_with_no_dates(site):
    site.declare('Feed("stock", "Stock.", columns=[Text("item"), Number("quantity"), Number("price")])')
    site.load("shop/stock", ("a.csv", "item,quantity,price\nRye,1,500\nitem,price,quantity\nBun,700,2\n"))
    assert "Line 3 is a second header" in site.messages("files_readable")[0]


def test_totals_and_units_rows_are_never_valid(site):
    site.load(
        "honey/harvest-data",
        ("a.csv", HONEY + ",,kg,,MZN\nNan,2024-03-05,1,A,9\nTOTAL:,2024-03-31,1,,9\nMarch total,2024-03-31,1,,9\n"),
    )
    assert site.column("select beekeeper_name from fct_harvests") == ["Nan"]


def test_a_time_alone_is_put_on_the_record_s_day(site):
    site.load(
        "mill/mill1", ("a.csv", MILL + "1,Ana,1,15,a,5,2025-03-01,7:30\n2,Ana,1,15,a,5,2025-03-01,2025-03-01T02:00Z\n")
    )
    assert site.column("select intake_time from stg_mill1_daily order by 1") == [
        datetime(2025, 3, 1, h, 30) for h in (7, 8)
    ]


def test_json_may_leave_out_an_optional_key_everywhere(site):
    advance = {"id": 1, "supplier_name": "Ana", "payment_amount": 5, "processing_date": "2025-03-01"}
    site.load("mill/mill2", ("a.json", json.dumps([advance])))
    assert site.value("select advance_paid_mmk from fct_daily_operations") == 5


@pytest.mark.parametrize("patch", ["", "T1,2024-01-02T12:00Z,99,9\n"])
def test_end_stamps_move_back_by_the_interval_of_the_file_or_else_of_the_feed(site, patch):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.write("pipeline.toml", '[[layouts]]\nfeed = "wind/scada"\nstamps = "end"\n')
    site.drop("wind/scada/patch.csv", SCADA + patch)
    site.load("wind/scada", ("a.csv", SCADA + "".join(f"T1,2024-01-01T{h:02}:00Z,{h},9\n" for h in range(1, 20))))
    expected = [datetime(2024, 1, 1), datetime(2024, 1, 2, 11)]
    assert (
        site.column("select timestamp from stg_scada where power_output_kw in (1, 99) order by 1")
        == expected[: 1 + bool(patch)]
    )


def test_a_table_outside_any_feed_is_told_where_it_belongs(site):
    site.load("mill", ("day1.csv", MILL))
    assert site.messages("nothing_passed_over") == [
        "mill/day1.csv is not loaded: it belongs in materials/mill/mill1/ or materials/mill/mill2/."
    ]


@pytest.mark.long
def test_cells_of_json_are_joined(site):
    harvest = dict(zip(HONEY.strip().split(","), ["Ana", "2024-03-05", 5, "A", 9], strict=True))
    site.drop("honey/harvest-data/a.json", json.dumps([harvest | {"y": 2024, "m": 4, "d": day} for day in (2, 31)]))
    site.write("pipeline.toml", LAYOUT + 'columns = { collection_date = ["y", "m", "d"] }\n')
    site.build("honey")
    assert site.rows(VALUES) == [(date(2024, 4, 2), 5), (None, 5)]
    assert site.column("select source_text from err_harvests")[0].endswith('"y": 2024, "m": 4, "d": 31}')


@pytest.mark.long
def test_another_array_does_not_stand_in_for_the_feed_s_empty_one(site):
    harvests = [dict(zip(HONEY.strip().split(","), ["Ana", "2024-03-05", 5, "A", 9], strict=True))]
    site.drop("honey/harvest-data/a.json", json.dumps({"harvests": harvests, "errors": []}))
    site.drop("honey/harvest-data/b.json", json.dumps({"harvests": [], "errors": []}))
    site.drop("honey/harvest-data/c.json", json.dumps({"harvests": [], "returned": harvests}))
    site.attempt("honey")
    assert site.rows(VALUES) == [(date(2024, 3, 5), 5)]
    [(file, message)] = site.rows("select source_file, message from raw_files where status <> 'loaded'")
    assert (file[-6:], message[:58]) == ("c.json", "Its JSON holds 2 arrays of records: harvests and returned.")


@pytest.mark.long
@pytest.mark.parametrize("form", ["json", "parquet", "excel"])
def test_a_typed_number_keeps_its_point_when_it_is_joined_to_its_sign(site, form):
    harvest = dict(zip(HONEY.strip().split(","), ["Ana", "2024-03-05", 1.125, "A", 9], strict=True))
    file = site.drop(f"honey/harvest-data/a.{form.replace('excel', 'xlsx')}", "")
    getattr(pl.DataFrame([harvest | {"sign": "+"}]), f"write_{form}")(file)
    site.write("pipeline.toml", LAYOUT + 'decimal = ","\ncolumns = { weight_kg = ["weight_kg", "sign"] }\n')
    site.build("honey")
    assert site.rows(VALUES) == [(date(2024, 3, 5), 1.125)]
