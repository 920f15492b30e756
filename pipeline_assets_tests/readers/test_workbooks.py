import io
import struct
import zipfile
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers.limits import NO_RESULT, RefusedFile
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.workbooks.markup import Markup
from pipeline_assets.readers.workbooks.xls import _note_formulas
from pipeline_assets_tests.readers.support import ods, ods_cell, page, tables, workbook

HEADER = ("Region", "Badge", "Day", "Share")
CELLS = [["North", "00042", "2025-03-13", "14.5%"], ["North", "00043", "2025-03-14", "14.5%"]]


def cells_of(folder, content, name="file.xlsx", **options):
    return [[cells for _, cells, _ in records] for _, records in tables(folder, content, name, **options)]


def with_replaced(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def the_same_book(suffix):
    def fill(book):
        sheet = page(book, [HEADER], "Synthetic")
        sheet.merge_range("A2:A3", "North", book.add_format())
        for row in (1, 2):
            sheet.write(row, 1, 41 + row, book.add_format({"num_format": "00000"}))
            sheet.write(row, 2, date(2025, 3, 12 + row))
            sheet.write(row, 3, 0.145, book.add_format({"num_format": "0.0%"}))
        page(book, [["x"]], "Draft").hide()

    def figures(row):
        badge = ods_cell(f"0004{row + 1}", "float", f'office:value="4{row + 1}"')
        day = ods_cell("", "date", f'office:date-value="2025-03-1{row + 2}"')
        return badge + day + ods_cell("14,5 %", "percentage", 'office:value="0.145"')

    if suffix == "ods":
        north = ods_cell("North", more='table:number-rows-spanned="2"')
        return ods(["".join(map(ods_cell, HEADER)), north + figures(1), "<table:covered-table-cell/>" + figures(2)])
    return workbook(fill) if suffix == "xlsx" else (Path(__file__).parents[1] / "fixtures/synthetic.xls").read_bytes()


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_kind_of_workbook_reads_as_it_shows(tmp_path, suffix):
    (sheet, records), (draft, unread) = tables(tmp_path, the_same_book(suffix), f"file.{suffix}")
    assert (sheet.header, [cells for _, cells, _ in records]) == (HEADER, CELLS)
    assert (draft.name, draft.is_hidden, unread) == ("Draft", True, [])


def test_sheets_chooses_by_name(tmp_path):
    content = workbook(lambda book: [page(book, [["a"], [name]], name) for name in ("2024-x", "Notes")])
    assert (
        cells_of(tmp_path, content, sheets=["2024-*"])
        == cells_of(tmp_path, content, sheets=["!notes"])
        == [[["2024-x"]]]
    )
    with pytest.raises(RefusedFile, match="2024-x and Notes"):
        cells_of(tmp_path, content, sheets=["2025-*"])


@pytest.mark.parametrize("counts_from_1904", [False, True])
def test_times_durations_flags_and_new_errors(tmp_path, counts_from_1904):
    def fill(book):
        sheet = page(book, [list("abcde"), [date(2025, 3, 13), None, None, True]])
        sheet.write(1, 1, 8.5 / 24, book.add_format({"num_format": "hh:mm"}))
        sheet.write(1, 2, 37.25 / 24, book.add_format({"num_format": "[h]:mm"}))
        sheet.write_formula(1, 4, "=A1:A9", None, "#REF!")

    content = with_replaced(workbook(fill, date_1904=counts_from_1904), b"#REF!", b"#SPILL!")
    assert cells_of(tmp_path, content) == [[["2025-03-13", "08:30:00", "37:15:00", "TRUE", "#SPILL!"]]]


@pytest.mark.parametrize(
    ("results", "read"), [(("", 8), [NO_RESULT, "8"]), ((0, 0), [NO_RESULT] * 2), ((0, 8), ["0", "8"])]
)
def test_a_formula_that_was_never_worked_out_is_not_zero(tmp_path, results, read):
    def fill(book):
        sheet = page(book, [["a", "b"], [0], [4]])
        for row, result in enumerate(results, 1):
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, result)

    assert [cells[1] for cells in cells_of(tmp_path, workbook(fill))[0]] == read


def test_a_row_that_sums_its_columns_is_a_total_under_any_label(tmp_path):
    def fill(book):
        sheet = page(book, [["Item", "Jan", "Year"], ["Housing"], ["Rent", 20], ["Power", 5], ["Same again"], ["Left"]])
        formulas = {
            "B2": "=SUM(B3:B4)",
            "B5": "=B4",
            "B6": "=B2-B5",
            **{f"C{n}": f"=SUM(B{n}:B{n})" for n in range(2, 7)},
        }
        for place, formula in formulas.items():
            sheet.write_formula(place, formula, None, 25)

    [(_, records)] = tables(tmp_path, workbook(fill), "file.xlsx")
    assert [cells[0] for _, cells, problem in records if problem == ClaimKind.NAMED] == ["Housing", "Left"]


def test_blocks_side_by_side_are_a_table_each(tmp_path):
    rows = [
        ["Household book"],
        ["Income", None, None, "Expenses"],
        ["Item", "Amount", None, "Item", "Amount"],
        ["Wages", 900, None, "Rent", 500],
        ["Total", 900, None, "Food", 200],
    ]
    found = tables(tmp_path, workbook(lambda book: page(book, rows)), "file.xlsx")
    assert [(sheet.header, [cells[1] for _, cells, problem in records if not problem]) for sheet, records in found] == [
        (("Income Item", "Income Amount"), ["900"]),
        (("Expenses Item", "Expenses Amount"), ["500", "200"]),
    ]


def test_a_table_with_other_columns_below_the_first_is_a_table_of_its_own(tmp_path):
    income = [["Source", "Amount"], ["Job", 100], [], ["Week 2"], ["Gift", "pending"], ["Job", 20]]
    rows = [*income, [], ["Expenses"], ["Payee", "Kind", "Cost"], ["Ana", "Rent", 10]]
    found = tables(tmp_path, workbook(lambda book: page(book, rows, "Cash")), "file.xlsx")
    assert [(sheet.name, sheet.header[0], [line for line, _, _ in records]) for sheet, records in found] == [
        ("Cash", "Source", [2, 4, 5, 6]),
        ("Cash (Expenses)", "Payee", [10]),
    ]


def test_what_only_bears_the_name_xls(tmp_path):
    assert cells_of(tmp_path, "Item\tAmount\nRye\t4\n", "file.xls") == [[["Rye", "4"]]]
    with pytest.raises(RefusedFile, match="web page"):
        cells_of(tmp_path, "<html><table></table></html>", "file.xls")


@settings(max_examples=60)
@given(st.sampled_from(["xlsx", "xls", "ods"]), st.randoms(use_true_random=False))
def test_a_damaged_workbook_is_read_or_refused(tmp_path, suffix, random):
    def damaged(content):
        at = random.randrange(len(content))
        return content[:at] + random.randbytes(2) + content[at + 2 :]

    content = the_same_book(suffix)
    if suffix == "xls":
        content = damaged(content)
    else:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            part = archive.read(random.choice(archive.namelist()))
        content = with_replaced(content, part, damaged(part))
    try:
        assert all(
            len(cells) == len(sheet.header)
            for sheet, rows in tables(tmp_path, content, f"a.{suffix}")
            for _, cells, _ in rows
        )
    except RefusedFile as refusal:
        assert str(refusal).endswith(".")


def column_of(folder, values, shown=None):
    def fill(book):
        sheet = page(book, [["Item", "Figure"], *[["x"]] * len(values)])
        sheet.write_column(1, 1, values, book.add_format({"num_format": shown or "General"}))

    return [cells[1] for cells in cells_of(folder, workbook(fill))[0]]


@pytest.mark.parametrize(
    ("shown", "read"),
    [
        ("[$€-407]#,##0.00", "1234.5 €"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "1234.5 $"),
        ("\\R\\$ 0.00", "1234.5 R$"),
        ('#,##0.00\\ "zł"', "1234.5 zł"),
        ('[$CHF-807] ""0.00" Cr"', "1234.5 CHF Cr"),
        ('0.00" Dr";0.00" Cr"', "1234.5"),
        ("[$-409]0.00_€", "1234.5"),
        (44, "1234.5"),
    ],
)
def test_a_formats_currency_and_side_stay_with_the_number(tmp_path, shown, read):
    assert column_of(tmp_path, [1234.5], shown) == [read]


def test_so_do_those_of_ods(tmp_path):
    cells = [("€5.00", "currency", 'office:currency="EUR" office:value="5"'), ("6.00 Cr", "float", 'office:value="6"')]
    rows = [ods_cell("Item") + ods_cell("Sum"), *(ods_cell("x") + ods_cell(*cell) for cell in cells)]
    assert cells_of(tmp_path, ods(rows), "file.ods")[0] == [["x", "5 EUR"], ["x", "6 Cr"]]


@pytest.mark.parametrize(
    ("ids", "read"),
    [
        ([4000123412341231, 4000123412341230], ["4000123412341231", "4000123412341230"]),
        ([4000123412341230, 7], ["4.00012341234123E+15", "7"]),
        ([123456789012345678], ["1.23456789012346E+17"]),
    ],
)
def test_a_long_id_is_whole_or_shows_that_it_is_not(tmp_path, ids, read):
    assert column_of(tmp_path, ids) == read


def test_an_id_that_has_lost_digits_is_a_bad_value(site):
    site.declare('Feed("sales", "Sales.", columns=[Text("card"), Number("size")])')
    site.load("shop/sales", ("a.xlsx", workbook(lambda book: page(book, [["card", "size"], [1e17, 1e17]]))))
    assert site.rows("select card, size from stg_sales") == [(None, 1e17)]
    assert "lost its last digits" in site.value("select reason from err_sales")


def test_a_strict_workbook_reads_like_any_other(tmp_path):
    content = the_same_book("xlsx")
    for old, new in [
        (b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"),
        (b"schemas.openxmlformats.org/officeDocument/2006/rel", b"purl.oclc.org/ooxml/officeDocument/rel"),
        (b"><v>45729</v>", b' t="d"><v>2025-03-13</v>'),
    ]:
        content = with_replaced(content, old, new)
    assert cells_of(tmp_path, content)[0] == CELLS


def test_a_sum_that_is_filled_across_is_a_total(tmp_path):
    def fill(book):
        sheet = page(book, [["Item", "A", "B", "C"], ["Rent", 20, 1, 5], ["Power", 5, 2, 5], ["Alles", None, None, 9]])
        sheet.write_formula("B4", "=SUM(B2:B3)", None, 7)
        sheet.write_formula("C4", "=0", None, 8)

    content = with_replaced(workbook(fill), b"<f>SUM", b'<f t="shared" ref="B4:C4" si="0">SUM')
    [(_, records)] = tables(tmp_path, with_replaced(content, b"<f>0</f>", b'<f t="shared" si="0"/>'), "file.xlsx")
    assert [problem for _, _, problem in records] == [None, None, ClaimKind.NAMED]


def test_xls_formulas_mark_a_total_and_a_missing_result(tmp_path):
    content = (Path(__file__).parents[1] / "fixtures/synthetic-formulas.xls").read_bytes()
    [(_, records)] = tables(tmp_path, content, "file.xls")
    assert [(cells, problem) for _, cells, problem in records] == [
        (["Rye", "10 €"], None),
        (["Bun", "20"], None),
        (["Jam", NO_RESULT], None),
        (["Alles", "35"], ClaimKind.NAMED),
    ]


def test_an_xls_sum_that_is_filled_across_is_one_in_each_cell():
    def record(kind, data):
        return struct.pack("<HH", kind, len(data)) + data

    def cell(column):
        return record(0x06, struct.pack("<HHHdHIHBHH", 3, column, 0, 7.0, 8, 0, 5, 0x01, 3, 1))

    two_above = struct.pack("<BhhHH", 0x2D, -2, -1, 0xC000, 0xC000) + b"\x19\x10\0\0"
    shared = record(0x4BC, struct.pack("<HHBBxBH", 3, 3, 1, 2, 2, len(two_above)) + two_above)
    memory = record(0x809, b"") + cell(1) + shared + cell(2) + record(0x0A, b"")
    book = SimpleNamespace(mem=memory, _sh_abs_posn=[0], sheet_names=lambda: ["a"], biff_version=80)
    _note_formulas(book, "a", markup := Markup())
    assert markup.sums == {(3, 1), (3, 2)}


def test_ods_tells_which_cells_are_struck_through(tmp_path):
    struck = ods_cell("7", "float", 'office:value="7" table:style-name="struck"')
    rows = [ods_cell("Item") + ods_cell("Sum"), ods_cell("Rye") + ods_cell("4"), ods_cell("Bun") + struck]
    assert tables(tmp_path, ods(rows), "file.ods")[0][0].struck == {1: [3]}


def test_a_year_of_half_turned_dates_is_refused(tmp_path):
    days = [date(2025, month, day) for month in range(1, 13) for day in (month, 13 - month, 20)]
    rows = [[date(2025, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}", 1] for day in days]
    with pytest.raises(RefusedFile, match="day and month swapped"):
        tables(tmp_path, workbook(lambda book: page(book, [["Date", "Amount"], *rows])), "file.xlsx")


def test_odd_rows_of_a_hand_kept_sheet_are_records(tmp_path):
    def fill(book):
        rows = [["Date", "Name", "Cash", "Card"], [date(2025, 3, 13), "Ana", 5, 1], [date(2025, 3, 14), "Rui"]]
        rows += [[date(2025, 3, 15), "Refund"], [], ["April"], [date(2025, 4, 13), "Eva", "waived"]]
        sheet = page(book, [*rows, [date(2025, 4, 14), "Ivo", 2]])
        sheet.merge_range("C3:D3", 100, book.add_format())
        sheet.write_formula("C4", "=-C2-C3", None, -105)

    [(_, records)] = tables(tmp_path, workbook(fill), "file.xlsx")
    assert [cells[1:] for _, cells, problem in records if not problem] == [
        ["Ana", "5", "1"], ["Rui", "100", None], ["Refund", "-105", None], ["Eva", "waived", None], ["Ivo", "2", None],
    ]  # fmt: skip


def test_a_table_s_empty_total_row_is_nothing(tmp_path):
    table = {"data": [["Ana", 5]], "columns": [{"header": "Name"}, {"header": "Amount"}], "total_row": True}
    assert cells_of(tmp_path, workbook(lambda book: book.add_worksheet().add_table("A1:B3", table))) == [[["Ana", "5"]]]


def test_a_comment_is_no_part_of_its_cell_s_format(tmp_path):
    comment = "<office:annotation><text:p>Paid to Dr Smith in USD</text:p></office:annotation>"
    amount = ods_cell("60", "float", 'office:value="60"').replace("<text:p>", f"{comment}<text:p>")
    content = ods([ods_cell("Item") + ods_cell("Amount"), ods_cell("Fee") + amount])
    assert cells_of(tmp_path, content, "file.ods")[0] == [["Fee", "60"]]
