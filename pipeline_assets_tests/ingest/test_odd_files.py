"""Ordinary files that a reader could misread, or that could stop the others."""

import io
import uuid
import zipfile
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline_assets import Books
from pipeline_assets.declarations.columns import Number
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.ingest.headers.units import with_unit_conversion
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.service.exports import Answer, export, write_csv, write_json
from pipeline_assets.storage.ledger import Source
from pipeline_assets_tests.readers.support import page, read, tables, workbook


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def test_parquet_types_that_polars_lacks(tmp_path):
    row = f"select '{uuid.UUID(int=7)}'::uuid, date 'infinity', timestamp '-infinity', '[1]'::json"
    duckdb.sql(f"copy ({row}) to '{tmp_path / 'made'}' (format parquet)")
    [(_, [(_, cells, _)])] = tables(tmp_path, (tmp_path / "made").read_bytes(), "a.parquet")
    assert cells == [str(uuid.UUID(int=7)), "infinity", "infinity", "[1]"]
    wide = parquet(a=pa.array([Decimal("1.50")], pa.decimal256(60, 2)))
    assert read(tmp_path, wide, "a.parquet") == [(1, ["1.50"], None)]


def test_a_panic_in_a_library_is_that_files_refusal(tmp_path):
    content = workbook(lambda book: page(book, [["a"]]).write(1, 0, 1e15, book.add_format({"num_format": "[h]:mm"})))
    with pytest.raises(RefusedFile, match="out of range"):
        read(tmp_path, content, "a.xlsx")


@pytest.mark.parametrize("suffix", ["parquet", "json", "ofx"])
def test_the_limit_on_a_cell_holds_in_every_format(tmp_path, suffix):
    huge = "x" * 1_000_001
    contents = {"parquet": parquet(a=[huge]), "json": f'[{{"a": "{huge}"}}]'}
    with pytest.raises(RefusedFile, match="One of its cells"):
        read(tmp_path, contents.get(suffix, f"<OFX><STMTRS><STMTTRN><NAME>{huge}</OFX>"), f"a.{suffix}")


@pytest.mark.parametrize("line", ['"x"\t,"y" ,z', '\t"x", \t"y"\t,"z"\t'])
def test_padding_around_a_quoted_value(tmp_path, line):
    assert read(tmp_path, f'a,b,c\n{line}\n""\t,"two\nlines"\t,z\n') == [
        (2, ["x", "y", "z"], None),
        (3, ["", "two\nlines", "z"], None),
    ]


@pytest.mark.parametrize(
    ("written", "unit", "factor"),
    [
        *(("Pounds", "kg", 0.45359237), ("LBS.", "kg", 0.45359237), ("Metric Tons", "kg", 1000), ("in g", "kg", 0.001)),
        *(("Kilos", "g", 1000), ("Megawatts", "kW", 1000), ("net", "kg", 1), ("Max", "kW", 1), ("net kg", "kg", 1)),
        *(("Min", "kW", 1), ("Pounds", "GBP", 1), ("Euros", "EUR", 1)),
        *(("TONS", "kg", None), ("net lbs", "kg", None), ("usd", "EUR", None), ("Dollars", "EUR", None)),
    ],
)
def test_a_bracket_that_may_be_a_unit_is_converted_or_refused(written, unit, factor):
    arguments = Source("load", 0), Number("load", unit=unit), f"Load ({written})", Layout(feed="shop/sales")
    if factor:
        assert with_unit_conversion(*arguments).factor == factor
    else:
        with pytest.raises(RefusedFile, match=written):
            with_unit_conversion(*arguments)


def test_a_second_section_is_refused_and_a_zips_own_folder_is_no_hidden_one(site):
    site.declare('Feed("sales", "Sales.", columns=[Day("settled"), Exact("amount")])')
    first = "Kind,Settled,Amount\nDeposit,2025-03-13,4\n"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("./a.csv", first)
        archive.writestr("./b.csv", first + "Kind,Paid on,Dividend\nShare,2025-03-14,9\n")
    site.drop("shop/sales/all.zip", file.getvalue())
    site.attempt("shop")
    assert site.rows("select source_file, status, message like '%second header%' from raw_files order by 1") == [
        ("shop/sales/all.zip/a.csv", "loaded", False),
        ("shop/sales/all.zip/b.csv", "refused", True),
    ]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_answers_command_no_terminal_and_keep_their_durations(samples, tmp_path):
    with Books(samples.root, "honey").stream(
        "select chr(27) || '[2J' || chr(155) as text, interval 90 minutes as spent"
    ) as answer:
        for write in (write_csv, write_json):
            write(Answer(answer, answer.sql), screen := Terminal())
            assert "[2J" in screen.getvalue() and not {"\x1b", "\x9b"} & set(screen.getvalue())
        export(answer, tmp_path / "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet")["spent"][0].as_py().total_seconds() == 5400


def test_the_list_of_metrics_comes_in_every_format(samples):
    assert samples.ask("metrics", "honey", "--format", "csv").startswith("metric,meaning\n")
    assert samples.ask("metrics", "honey", "--format", "json").startswith('[\n{"metric": ')
