import csv
import zipfile

import polars as pl
import pytest

from pipeline_assets.engine.graph import graph_of
from pipeline_assets.errors import UsageError
from pipeline_assets.formatting import markdown_table
from pipeline_assets.orchestration.inspection.description import describe
from pipeline_assets.storage.snapshots import open_read_only
from pipeline_assets_tests.site import HONEY

NAMES = ["<b>Ana</b>", "<r><t>x</t></r>", "=1+1", "[red]\x1b[2J![x](y)|$a^$"]
QUERY = "select beekeeper_name, -1.5 as change, now() as at from fct_harvests order by 1"


def test_names_stay_text_in_reports_the_terminal_markdown_and_exports(site):
    site.drop("honey/harvest-data/<i>$x^$.csv", HONEY + "".join(f"{name},2024-03-05,4,A,9\n" for name in NAMES))
    site.build("honey", reports=True)

    page = site.home.report("honey").read_text(encoding="utf-8")
    assert (
        "&lt;b&gt;Ana" in page
        and "<b>" not in page
        and "<i>" not in page
        and "http" not in page.replace("http-equiv", "")
    )
    assert "[red]\\x1b[2J" in site.ask("query", "honey", QUERY)
    with open_read_only(site.context(), print) as warehouse:
        mart, raw = (describe(warehouse, graph_of(site.context())[name]) for name in ("fct_harvests", "raw_harvests"))
    markdown = markdown_table(mart.preview) + raw.metadata["profile"]
    assert "\\<b\\>Ana" in markdown and "<b>" not in markdown and "![x]" not in markdown

    for suffix in ("csv", "xlsx", "parquet"):
        site.ask("query", "honey", QUERY, "-o", str(site.root / f"out.{suffix}"))
    with (site.root / "out.csv").open(encoding="utf-8") as file:
        assert list(csv.reader(file))[3][:2] == ["'=1+1", "-1.5"]
    assert pl.read_parquet(site.root / "out.parquet")["beekeeper_name"].to_list() == NAMES
    assert pl.read_excel(site.root / "out.xlsx", engine="openpyxl")["beekeeper_name"].to_list()[:3] == NAMES[:3]
    assert b"<f>" not in zipfile.ZipFile(site.root / "out.xlsx").read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    "sql",
    [
        "delete from fct_harvests",
        "select 1; drop table fct_harvests",
        "copy (select 1) to 'written.csv'",
        "copy (pivot fct_harvests on quality_grade) to 'written.csv'",
        "attach 'written.csv' as other",
    ],
)
def test_a_query_can_write_nothing(samples, monkeypatch, tmp_path, sql):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError):
        samples.ask("query", "honey", sql)
    assert list(tmp_path.iterdir()) == []
