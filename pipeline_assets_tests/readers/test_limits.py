import gzip
import io
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from pipeline_assets.readers import limits
from pipeline_assets_tests.readers.support import ods, ods_cell
from pipeline_assets_tests.site import HONEY

MEMORY_CAP_MB = 700
CAPPED_RUN = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
status = subprocess.call(["pipeline", "run", "honey", "--no-reports"])
print("peak", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
sys.exit(status)
"""


def workbook_with_a_cell_at(row, column):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HONEY.strip().split(","))
        sheet.write(row, column, "stray")
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="It uses Linux's resource limits.")
@pytest.mark.long
def test_files_past_the_limits_are_refused_in_little_time_and_memory(site):
    def drop(name, content, size=None):
        with (path := site.drop(f"honey/harvest-data/{name}", content)).open("rb+") as file:
            file.truncate(size or len(content))
        return path

    drop("huge.csv", HONEY, limits.MAX_FILE_BYTES + 1)
    drop("huge.json", "[", limits.MAX_JSON_BYTES + 1)
    drop("long-line.csv", HONEY + "x" * 30 * limits.MAX_LINE_BYTES)
    drop("wide.csv", HONEY.strip() + ",x" * limits.MAX_COLUMNS + "\n")
    drop("deep.json", "[" * 100_000)
    drop("nested.json", '[{"name": ' + "[" * 40 + "]" * 40 + ', "date": 1}]')
    drop("far-cell.xlsx", workbook_with_a_cell_at(1_000_000, 1_500))
    with zipfile.ZipFile(drop("bomb.xlsx", ""), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("xl/worksheets/sheet1.xml", "w") as part:
            for _ in range(limits.MAX_XLSX_UNPACKED_BYTES // limits.MEGABYTE + 1):
                part.write(b" " * limits.MEGABYTE)
    blank = b" " * 60 * limits.MEGABYTE
    drop("bomb.csv.gz", gzip.compress(blank, 4) * 200)
    with zipfile.ZipFile(drop("bomb.zip", ""), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blank.csv", blank)
    with zipfile.ZipFile(drop("crowd.zip", ""), "w") as archive:
        for number in range(limits.MAX_MEMBERS + 1):
            archive.writestr(f"{number}.csv", HONEY)
    drop("repeated.ods", ods([ods_cell("x", more='table:number-columns-repeated="1000000000"')]))
    pl.DataFrame({f"x{n}": [1] for n in range(limits.MAX_COLUMNS + 1)}).write_parquet(drop("wide.parquet", ""))
    drop("good.csv", HONEY + "Ana,2024-03-05,4,A,900\n")

    said = site.call(sys.executable, "-c", CAPPED_RUN, status=1)
    site.business = "honey"
    assert site.value("select count(*) from raw_files where status = 'refused' and message like '%limit%'") == 13
    assert site.value("select count(*) from fct_harvests") == 1
    assert int(said.split("peak ")[1].split()[0]) < MEMORY_CAP_MB
