"""A run is published whole or not at all, and keeps what its readers need."""

import os
import shutil
import subprocess
import sys
import unicodedata

import pytest

from pipeline_assets.errors import UsageError
from pipeline_assets.staging import typed_store
from pipeline_assets_tests.site import Site

SALES = """Feed(
    "sales", "Sales.", key=["no"], day="date", columns=[Code("no", required=True), Day("date", required=True), {}]
)"""
TABLES = 'Table("fct_total", "The total."), Table("fct_view", "A view.", view=True, checks=[{}])'
NO_NEGATIVE = 'Check("no_negative", "No sale is negative.", "from fct_view where amount < 0")'
HEADER = "no,date,amount\n"
TOTALS = "select (select sum(amount) from stg_sales), (select sum(amount) from fct_view), amount from fct_total"
READER = """
import duckdb, sys
database = duckdb.connect(sys.argv[1], read_only=True)
print(flush=True)
sys.stdin.readline()
print(database.sql("select sum(amount)::int, (select count(*) from raw_sales) from stg_sales").fetchall())
"""


def declare(site, columns='Exact("amount")'):
    sql = {"fct_total": "select sum(amount) as amount from stg_sales", "fct_view": "from stg_sales"}
    site.declare(SALES.format(columns), TABLES.format(NO_NEGATIVE), **sql)


@pytest.fixture
def shop(site):
    declare(site)
    site.load("shop/sales", ("a.csv", HEADER + "A,2025-03-01,111\nB,2025-03-02,12\n"))
    return site


def stored(site, kind):
    return sorted(site.root.glob(f"warehouse/shop.{kind}/*/*.parquet"))


def test_a_failed_run_publishes_nothing_and_loses_no_file_that_is_overwritten_meanwhile(shop):
    shop.build(reports=True)
    shop.drop("shop/sales/bad.csv", HEADER + "C,2025-03-03,-50\n")
    for day in (4, 5):
        shop.drop("shop/sales/today.csv", HEADER + f"D{day},2025-03-0{day},{day}00\n")
        assert list(shop.attempt()) == ["fct_view"] and shop.rows(TOTALS) == [(123, 123, 123)]
    assert "no_negative" in shop.ask("status") and "fct_view" in shop.home.report("shop").read_text()
    assert shop.column("select status from raw_files order by source_file") == ["loaded", *["waiting"] * 3]
    shop.ask("forget", "shop/sales/bad.csv")
    shop.build()
    assert shop.rows(TOTALS) == [(1023, 1023, 1023)] and "no_negative" not in shop.ask("status")


def test_an_open_reader_keeps_its_run_and_its_files_go_when_it_does(shop):
    command = [sys.executable, "-c", READER, shop.home.database("shop")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as reader:
        reader.stdout.readline()
        [typed] = stored(shop, "typed")
        shop.ask("forget", "shop/sales/a.csv")
        shop.load("shop/sales", *((f"{n}.csv", HEADER + f"N{n},2025-03-01,1\n") for n in range(3)))
        assert reader.communicate("\n")[0] == "[(123, 2)]\n"
    shop.load("shop/sales", ("last.csv", HEADER + "L,2025-03-01,1\n"))
    assert not typed.exists() and len(list(shop.root.glob("warehouse/shop.runs/*.duckdb"))) == 1


@pytest.mark.long
def test_small_files_are_joined(shop, monkeypatch):
    monkeypatch.setattr(typed_store, "MOST_SMALL_FILES", 3)
    shop.load("shop/sales", *((f"{n}.csv", HEADER + f"N{n},2025-03-01,1\n") for n in range(5)))
    assert len(stored(shop, "typed")) == 2 and shop.rows(TOTALS) == [(128, 128, 128)]


def test_a_new_optional_column_is_empty_in_earlier_files_and_a_required_one_publishes_nothing(shop):
    declare(shop, 'Exact("amount"), Exact("tip", required=True)')
    assert "counted so far would be refused" in shop.attempt()["raw_sales"].failure
    assert shop.rows(TOTALS) == [(123, 123, 123)]
    declare(shop, 'Exact("amount"), Exact("tip")')
    shop.load("shop/sales", ("b.csv", "no,date,amount,tip\nC,2025-03-03,7,1\n"))
    assert shop.rows("select sum(amount), sum(tip) from stg_sales") == [(130, 1)]


def test_a_new_key_that_would_hold_a_file_publishes_nothing(site):
    feed = 'Feed("sales", "Sales.", key={}, columns=[Whole("no", required=True), Text("item"), Exact("amount")])'
    site.declare(feed.format([]))
    site.load("shop/sales", ("a.csv", "no,item,amount\n1,tea,2\n"), ("b.csv", "no,item,amount\n1,cake,3\n"))
    site.declare(feed.format(["no"]))
    assert "b.csv would stop counting" in site.attempt()["stg_sales"].failure
    assert site.value("select sum(amount) from stg_sales") == 5


@pytest.mark.parametrize("kind", ["raw", "typed"])
@pytest.mark.parametrize("damage", ["delete", "change"])
def test_the_next_run_heals_a_damaged_file(shop, kind, damage):
    [file] = stored(shop, kind)
    before, content, stat = shop.tables(), bytearray(file.read_bytes()), file.stat()
    content[40] ^= 1
    file.unlink()
    if damage == "change":
        file.write_bytes(content)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert shop.stale()
    shop.build()
    assert shop.tables() == before and shop.stale() == []


def test_records_that_are_lost_with_their_source_are_named_and_nothing_wrong_is_published(shop):
    [file] = stored(shop, "raw")
    file.write_bytes(file.read_bytes().replace(b"111", b"911"))
    (shop.home.materials / "shop/sales/a.csv").unlink()
    shop.load("shop/sales", ("b.csv", HEADER + "C,2025-03-03,7\n"))
    assert "shop/sales/a.csv" in shop.messages("records_intact")[0] and shop.rows(TOTALS) == [(130, 130, 130)]
    assert "shop/sales/a.csv" in shop.attempt(rebuild=True)["stg_sales"].failure
    assert shop.rows(TOTALS) == [(130, 130, 130)] and shop.column("select amount from raw_sales") == ["7"]
    shop.ask("forget", "shop/sales/a.csv", "--version", "1")
    shop.build()
    assert shop.messages("records_intact") == [] and shop.rows(TOTALS) == [(7, 7, 7)]


def test_a_copied_home_reads_its_own_data(shop, tmp_path):
    copy = Site(shutil.copytree(shop.root, tmp_path / "copy [1]"))
    copy.business = "shop"
    shutil.rmtree(shop.root)
    assert copy.rows(TOTALS) == [(123, 123, 123)] and "111" in copy.ask("query", "shop", "from raw_sales")


@pytest.mark.parametrize(
    "command",
    [
        ("query", "shop", "from read_text('{}')"),
        ("trace", "shop", "stg_sales", "--where", "exists (from read_text('{}'))"),
    ],
)
def test_a_user_s_sql_reads_the_warehouse_and_nothing_else(shop, command):
    with pytest.raises(UsageError, match="Permission"):
        shop.ask(*(part.format(shop.write("secret.txt", "text")) for part in command))


def test_a_link_to_itself_is_passed_over_and_two_forms_of_a_name_are_one_file(shop):
    (link := shop.home.materials / "shop/sales/loop.csv").symlink_to(link)
    for form, amount in (("NFC", 1), ("NFD", 2)):
        shop.load("shop/sales", (unicodedata.normalize(form, "café.csv"), HEADER + f"C,2025-03-03,{amount}\n"))
    assert shop.rows(TOTALS) == [(125, 125, 125)] and shop.stale() == []
    assert shop.column("select version from raw_files where source_file like '%café%' order by 1") == [1, 2]
