import gzip
import io
import json
import sys
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers.json import read_lists
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets_tests.readers.support import page, read, tables, workbook


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("file.json", '[{"a": 1.50, "b": "x"}, {"b": null, "c": 12345678901234567890}]'),
        ("file.json", '{"tags": ["x"], "rows": [{"a": 1.50, "b": "x"}, {"c": 12345678901234567890}]}'),
        ("file.json", '{"a": 1.50, "b": "x"}\n{"c": 12345678901234567890}\n'),
        ("file.jsonl", '{"a": 1.50, "b": "x"}\n\n{"c": 12345678901234567890}'),
    ],
)
def test_json_keeps_digits_and_counts_records(tmp_path, name, content):
    assert read(tmp_path, content, name) == [
        (1, ["1.50", "x", None], None),
        (2, [None, None, "12345678901234567890"], None),
    ]


def test_a_json_record_that_is_no_plain_object_is_an_error_of_its_own(tmp_path):
    records = read(tmp_path, '{"a": 1}\n[1]\n{"a": 1, "a": 2}\n{"a": \n{"a": "\\ud800"}\n', "file.jsonl")
    assert [bool(problem) for _, _, problem in records] == [False, True, True, True, False]


@pytest.mark.parametrize("content", ['[{"a": 1}, {"a"', '{"x": [{"a": 1}], "y": [{"a": 2}]}', "[1, 2]", "3"])
def test_json_that_is_not_one_table_is_refused(tmp_path, content):
    with pytest.raises(RefusedFile, match="JSON"):
        read(tmp_path, content, "file.json")


def test_a_workbook_gives_row_numbers_dates_and_error_cells(tmp_path):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "mm/dd/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, ["a", "b", "c"])
        sheet.write_row(4, 1, [0.1 + 0.2, date(2024, 3, 5)])
        sheet.write_formula(4, 3, "=1/0", None, "#DIV/0!")
        sheet.write(6, 1, 7)
    assert read(tmp_path, file.getvalue(), "file.xlsx") == [
        (5, ["0.3", "2024-03-05", "#DIV/0!"], None),
        (7, ["7", None, None], None),
    ]


@pytest.mark.parametrize(
    ("shown_as", "text"),
    [
        (9, "14.5%"),
        ("0.0%", "14.5%"),
        ("[Red]0 %", "14.5%"),
        ('0.0"%"', "0.145"),
        (r"0.0\%", "0.145"),
        ("0.0", "0.145"),
    ],
)
def test_a_cell_that_shows_a_percentage_reads_as_one(tmp_path, shown_as, text):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Empty")
        sheet, style = book.add_worksheet(), book.add_format({"num_format": shown_as})
        sheet.write_blank(0, 0, None, style)
        sheet.write_row(2, 2, ["a", "b", "c"], style)
        sheet.write_row(3, 2, [0.145, 0.145, "0.5"])
        sheet.write(3, 3, 0.145, style)
        sheet.write(3, 4, "0.5", style)
        sheet.write_blank(9, 9, None, style)
    assert read(tmp_path, file.getvalue(), "file.xlsx") == [(4, ["0.145", text, "0.5"], None)]


def test_nested_objects_are_columns_and_lists_are_tables_of_their_own(tmp_path):
    orders = [{"id": 1, "total": {"net": 1.50, "tax": {"rate": 7}}, "lines": [{"sku": "A"}, {"sku": "B"}]}, {"id": 2}]
    [(sheet, records)] = tables(tmp_path, json.dumps({"page": 1, "data": {"orders": orders}}), "file.json")
    assert (sheet.header, records[0][1][:3]) == (("id", "total.net", "total.tax.rate", "lines"), ["1", "1.5", "7"])
    lines, counts = read_lists(pl.Series([cells[3] for _, cells, _ in records]))
    assert (lines.header, counts.to_list(), next(lines.batches)["c0"].to_list()) == (("sku",), [2, 0], ["A", "B"])


def test_lists_are_read_in_batches_and_the_last_may_bring_a_key(monkeypatch):
    monkeypatch.setattr("pipeline_assets.readers.json._BATCH_RECORDS", 2)
    lines, counts = read_lists(pl.Series(['[{"a": 1}, {"a": 2}]', None, "[]", None, '[{"a": 3, "b": 4}]']))
    records = pl.concat(map(pl.DataFrame, lines.batches)).select("line", "c0", "c1").rows()
    assert (lines.header, counts.to_list()) == (("a", "b"), [2, 0, 0, 0, 1])
    assert records == [(1, "1", None), (2, "2", None), (3, "3", "4")]


def test_sheets_chooses_among_the_arrays_of_a_json_object(tmp_path):
    assert read(tmp_path, '{"x": [{"a": 1}], "y": [{"a": 2}]}', "file.json", sheets=["y"]) == [(1, ["2"], None)]


def test_parquet_values_keep_their_digits_and_their_zones(tmp_path):
    record = {
        "at": datetime(2025, 3, 13, 20, 30, tzinfo=ZoneInfo("America/New_York")),
        "total": {"amount": Decimal("12345678901234567.89")},
        "lines": [{"sku": "A"}],
        "paid": True,
    }
    pl.DataFrame([record]).write_parquet(file := io.BytesIO())
    [(sheet, [(line, cells, _)])] = tables(tmp_path, file.getvalue(), "file.parquet")
    assert (sheet.header, line) == (("at", "total.amount", "lines", "paid"), 1)
    assert cells == ["2025-03-13 20:30:00.000000-04:00", "12345678901234567.89", '[{"sku":"A"}]', "true"]


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.text('x1é ,"<&', max_size=4).map("x{}x".format)] * 3), min_size=1, max_size=5))
def test_every_format_gives_the_same_cells(tmp_path, rows):
    frame = pl.DataFrame(rows, schema=list("abc"), orient="row")
    frame.write_parquet(parquet := io.BytesIO())
    files = {
        "file.csv.gz": gzip.compress(frame.write_csv().encode()),
        "file.jsonl.gz": gzip.compress(frame.write_ndjson().encode()),
        "file.parquet": parquet.getvalue(),
        "file.xlsx": workbook(lambda book: page(book, ["abc", *rows])),
    }
    for name, content in files.items():
        assert [tuple(cells) for _, cells, _ in read(tmp_path, content, name)] == rows


def test_polars_has_found_numpy_before_any_thread_reads(site):
    script = "import polars._dependencies as lazy, pipeline_assets.readers.files; print(type(lazy.numpy).__name__)"
    assert site.call(sys.executable, "-c", script) == "module\n"


def test_an_empty_json_array_that_is_named_is_the_one_read_and_a_deeper_one_like_it_is_not_passed_over(tmp_path):
    assert read(tmp_path, '{"sales": [], "voided": [{"a": 2}]}', "file.json", sheets=["sales"]) == []
    assert read(tmp_path, '{"x": [{"a": 1}], "page": {"links": [{"to": 2}]}}', "file.json") == [(1, ["1"], None)]
    with pytest.raises(RefusedFile, match="2 arrays"):
        read(tmp_path, '{"x": [{"a": 1}], "archive": {"x": [{"a": 2}]}}', "file.json")


def test_dated_records_go_before_links_and_errors_and_a_like_array_is_named(tmp_path):
    orders, others = '[{"on": "2025-03-13", "paid": 5}, {"paid": 6}]', '"errors": [{"to": 1}]'
    assert read(tmp_path, f'{{"data": {{"orders": {orders}}}, {others}}}', "a.json")[0][1] == ["2025-03-13", "5"]
    assert read(tmp_path, "{}", "a.json") == []
    [(sheet, _)] = tables(tmp_path, f'{{"added": {orders}, "changed": {orders}, {others}}}', "a.json", sheets=["added"])
    assert sheet.warnings == ["2 records not read, in changed."]
