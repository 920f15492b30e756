import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers import encoding
from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.limits import PERFECT_SCORE, RefusedFile
from pipeline_assets_tests.readers.support import read

CLEAN = "a,b,c\nJoão,Ærø,3\n4,5,6\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_encodings_line_ends_and_delimiters_read_alike(tmp_path, encoding, line_end, delimiter):
    content = CLEAN.replace(",", delimiter).replace("\n", line_end).encode(encoding)
    assert read(tmp_path, content) == [(2, ["João", "Ærø", "3"], None), (3, ["4", "5", "6"], None)]


@pytest.mark.parametrize("name", ["ဒေါ်မြ", "Søren", "Müller", "Zé", "王伟", "O’Neil", "Nguyễn"])
def test_one_name_in_a_long_utf8_file_is_not_taken_for_windows_text(tmp_path, name):
    assert read(tmp_path, "a,b,c\n" + "1,2,3\n" * 3000 + f"{name},2,3\n" + "1,2,3\n" * 999)[3000][1][0] == name


def test_decimal_commas_start_no_search_for_a_header_with_commas(tmp_path):
    (path := tmp_path / "a.csv").write_text("a;b\n" + "1,5;2,5\n" * 300)
    scored = []

    def score(cells):
        scored.append(cells)
        return PERFECT_SCORE * (cells == ["a", "b"])

    assert next(read_sheets(path, score)).header == ("a", "b")
    assert scored == [["a", "b"]]


def test_two_encodings_in_one_file_are_refused(tmp_path):
    with pytest.raises(RefusedFile, match="mixes UTF-8"):
        read(tmp_path, CLEAN.encode() + "João,2,3\n".encode("cp1252"))


def test_lines_keep_the_numbers_that_an_editor_shows(tmp_path):
    content = 'sep=;\nReport "March\n\na;b;c\n1;"two\nlines";3\n\n;;\n4;5;6'
    assert read(tmp_path, content) == [(5, ["1", "two\nlines", "3"], None), (9, ["4", "5", "6"], None)]


@pytest.mark.parametrize(
    ("lines", "broken"),
    [
        ("1,2\n1,2,3,4\n1,2,3\n", [2, 3]),
        ("1,2,3,\n1,2,3\n1,2,3\n", [2]),
        ('"1,2,3\n1,2,3\n1,2,3\n', [2]),
        ('"1,2,3\n1,2,3\n1",2\n', [2, 4]),
        ('1,2,"3\n1,2,3"\n"1,2,3\n', [2, 4]),
        ('1,2,"3\n1,"2,5",3\n1,2,3"\n', [2]),
        ('1,5" pipe,3\n1, "2,5" ,3\n1,2,3\n', []),
    ],
)
def test_a_broken_line_costs_no_other(tmp_path, lines, broken):
    records = read(tmp_path, "a,b,c\n" + lines)
    assert [line for line, _, _ in records] == [2, 3, 4]
    assert [line for line, _, problem in records if problem] == broken


@pytest.mark.parametrize("content", ["a,b,c,,\n1,2,3\n4,5,6\n", "a,b,c\n1,2,3,\n4,5,6,\n", "a,b,c,\n1,2,3,\n4,5,6,\n"])
def test_blank_columns_on_the_right_are_no_fault(tmp_path, content):
    assert [(cells[:3], problem) for _, cells, problem in read(tmp_path, content)] == [
        (["1", "2", "3"], None),
        (["4", "5", "6"], None),
    ]


def test_a_quoted_value_may_span_hundreds_of_lines_that_look_like_records(tmp_path):
    letter = "x,y,z\n" * 500
    assert read(tmp_path, f'a,b,c\n1,2,"{letter}"\n4,5,6\n') == [
        (2, ["1", "2", letter], None),
        (503, list("456"), None),
    ]


@pytest.mark.parametrize(
    ("lines", "options", "broken"),
    [
        ("1,2\n1,2\n1,2,3\n", {}, []),
        ("1,2\n1,2\n1,2,\n", {}, [2, 3]),
        ("1,2,3\n1,2,3\n1,2\n", {}, [4]),
        ("1,2,3\n1,2,3\n1,2\n", {"short_lines": True}, []),
    ],
)
def test_short_lines_are_ordinary_where_they_are_the_file_s_habit(tmp_path, lines, options, broken):
    assert [line for line, _, problem in read(tmp_path, "a,b,c\n" + lines, **options) if problem] == broken


def test_quotes_escaped_by_a_backslash_need_the_setting(tmp_path):
    content = 'a,b,c\n1,"a \\"big\\", red one",C:\\temp\n'
    assert "escape" in read(tmp_path, content)[0][2]
    assert read(tmp_path, content, escape="\\") == [(2, ["1", 'a "big", red one', "C:\\temp"], None)]


cells = st.text('x1é ,;"\n', max_size=6).map("x{}x".format)


@settings(max_examples=120)
@given(
    st.lists(st.tuples(cells, cells, cells), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(5, 60),
)
def test_what_a_csv_writer_wrote_reads_back_in_blocks_of_any_size(tmp_path, monkeypatch, rows, quoting, block_bytes):
    monkeypatch.setattr(encoding, "BLOCK_BYTES", block_bytes)
    rows = [("x", "y", "z")] * 201 + rows  # Past the lines that are searched for the header.
    written = io.StringIO()
    csv.writer(written, quoting=quoting).writerows([("a", "b", "c"), *rows])
    records = read(tmp_path, "\ufeff" + written.getvalue())
    assert [(tuple(cells), problem) for _, cells, problem in records] == [(row, None) for row in rows]


@settings(max_examples=300)
@given(st.lists(st.text(st.sampled_from('x1, "\t'), max_size=7).map("x{}".format), max_size=7))
def test_every_line_is_a_record_or_continues_one(tmp_path, lines):
    records = read(tmp_path, "a,b,c\n1,2,3\n" + "\n".join(lines))
    covered = [
        line + more for line, cells, _ in records for more in range(1 + "".join(filter(None, cells)).count("\n"))
    ]
    assert covered == list(range(2, len(lines) + 3))


@settings(max_examples=400)
@given(
    st.sampled_from([b"", b"a,b,c\n", b"\xff\xfe", b'[{"a":', b"PK\x03\x04", b"a,b,c\nx\x9c", b"PAR1", b"\x1f\x8b"]),
    st.binary(max_size=40) | st.text(st.sampled_from('a1,;"\n\r{}[]:\\ '), max_size=30).map(str.encode),
    st.sampled_from(["csv", "json", "jsonl", "xlsx", "xls", "ods", "parquet", "csv.gz", "zip"]),
)
def test_any_bytes_are_read_in_order_or_refused(tmp_path, start, rest, suffix):
    try:
        lines = [line for line, _, _ in read(tmp_path, start + rest, f"file.{suffix}")]
    except RefusedFile as refusal:
        assert str(refusal).endswith(".")
    else:
        assert lines == sorted(set(lines))


def test_lines_that_end_in_an_empty_field_load_though_one_has_two(tmp_path):
    found = read(tmp_path, "a,b,c\n1,x,3,\n4,y,6,\n7,z,9,,\n")
    assert [bool(problem) for _, _, problem in found] == [False, False, True]
