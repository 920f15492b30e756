import io
import zipfile
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers.limits import NO_RESULT, RefusedFile
from pipeline_assets.readers.sheets import ClaimKind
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
