"""Files land whole, in their folder, and each version is stored once and in its turn."""

import io
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline_assets import PipelineError, UsageError
from pipeline_assets.fetch.arrivals import Arrivals
from pipeline_assets.fetch.landing import land, path_in_feed
from pipeline_assets.file_names import is_clutter
from pipeline_assets.ingest.sync import FolderSync
from pipeline_assets_tests.site import REGISTER, STOPS

HEADER = "date,item,amount\n"
FEED = 'Feed("sales", "Sales.", day="date", columns=[Day("date", required=True), Text("item"), Exact("amount")])'
VERSIONS = "select version, status, origin from ledger.files order by source_file, version"


def day(number, amount=1):
    return f"{HEADER}2025-03-{number:02},Item {number},{amount}\n"


@pytest.fixture
def send(site):
    site.declare(FEED)

    def send(content, origin="North", name="today.csv", **options):
        context = site.context()
        chunks = [content.encode()] if isinstance(content, str) else content
        return land(context, context.business.feeds[0], name, chunks, origin, **options)

    return send


def in_materials(site):
    return sorted(str(p.relative_to(site.home.materials)) for p in site.home.materials.rglob("*") if p.is_file())


@given(st.text(), st.lists(st.text() | st.sampled_from(["..", ".", "", "a/..", "C:", "x.tmp", "é" * 300]), max_size=3))
def test_no_name_leaves_its_folder_or_hides_from_runs(name, folders):
    parts = path_in_feed(f"{name}x.csv".replace(".", "", name.count(".")).replace("~", ""), folders).split("/")
    assert len(parts) == len(folders) + 1 and parts[-1].endswith(".csv")
    assert all(part and not is_clutter(part) and "\\" not in part and len(part.encode()) < 255 for part in parts)


def test_names_are_kept_where_they_can_be():
    names = ["../../<b>april.csv", "C:\\Users\\day #1.csv", "NUL.csv", "Lu\u0301cia.csv"]
    assert [*map(path_in_feed, names)] == ["_b_april.csv", "day #1.csv", "_NUL.csv", "Lúcia.csv"]
    assert path_in_feed("a.csv", ["a:b"]) != path_in_feed("a.csv", ["a_b"]) == "a_b/a.csv"
    for name in ("..", ".hidden.csv", "a.csv.part", ""):
        with pytest.raises(UsageError, match="hidden or unfinished"):
            path_in_feed(name)


def test_a_file_that_breaks_off_or_is_too_large_leaves_nothing(site, send):
    def broken():
        yield b"date"
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        send(broken())
    with pytest.raises(PipelineError, match="over the limit of 1 MB"):
        send(iter(lambda: b"x" * 100_000, None), most_bytes=1_000_000)
    assert in_materials(site) == []


def test_versions_are_stored_in_their_order_with_their_origins(site, send):
    site.drop("shop/sales/today.csv", day(1))
    assert [send(day(n), f"till {n}").is_new for n in (2, 2, 3)] == [True, False, True]
    assert site.books.add_file("sales", site.write("in/today.csv", day(4))) == "shop/sales/today.csv"
    site.build()
    assert site.column("select origin from ledger.files order by version") == [None, "till 2", "till 3", "a script"]
    assert site.column("select day(date) from stg_sales order by 1") == [1, 2, 3, 4]
    assert in_materials(site) == ["shop/sales/today.csv"] and site.stale() == []
    assert "From till 3, received 20" in site.ask("trace", "shop", "stg_sales", "--where", "day(date) = 3")


@pytest.mark.long
def test_a_version_between_two_equal_ones_is_stored_once_though_the_run_fails_or_is_killed(site, send, monkeypatch):
    send(day(1))
    site.build()
    send(day(2))
    send(day(3))
    site.declare(FEED, 'Table("fct_x", "X.")', fct_x="select error('no') as x from stg_sales")
    assert site.attempt()["fct_x"].failure
    site.declare(FEED)
    with monkeypatch.context() as killed:
        killed.setattr(Arrivals, "clear", lambda *_: None)
        site.build()
    assert site.stale() == []
    send(day(3, amount=2))
    send(day(3))
    site.build()
    assert [status for _, status, _ in site.rows(VERSIONS)] == ["loaded"] * 5
    assert site.rows("select count(*), sum(amount) from stg_sales") == [(3, 3)]
    assert in_materials(site) == ["shop/sales/today.csv"]


@pytest.mark.long
@pytest.mark.parametrize("moment", ["_read_superseded", "_read_new_files", "_heal"])
def test_files_that_land_during_a_run_wait_for_the_next(site, send, monkeypatch, moment):
    send(day(1), "1")
    send(day(2), "2")
    step = getattr(FolderSync, moment)
    with monkeypatch.context() as during:
        during.setattr(FolderSync, moment, lambda *given: (send(day(3), "3"), send(day(4), "4"), step(*given))[-1])
        site.build()
    site.build()
    assert site.rows(VERSIONS) == [(n, "loaded", str(n)) for n in (1, 2, 3, 4)]


@pytest.mark.long
def test_a_kill_just_before_the_rename_changes_nothing(site, send, monkeypatch):
    send(day(1), "1")
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(Path, "replace", lambda *_: 1 / 0)
        send(day(2), "2")
    site.build()
    assert site.rows(VERSIONS) == [(1, "loaded", "1")] and in_materials(site) == ["shop/sales/today.csv"]


@pytest.mark.long
def test_refused_versions_wait_for_the_setting_that_mends_them_all(site, send):
    for number in (1, 2, 3):
        send(day(number).replace("date", "when"))
        site.build()
    assert site.stale() == []
    site.books.erase(values="Nobody")
    site.write("pipeline.toml", '[[layouts]]\nfeed = "shop/sales"\ncolumns = { date = "when" }\n')
    site.build()
    assert site.value("select count(*) from stg_sales") == 3 and in_materials(site) == ["shop/sales/today.csv"]
    send("name,phone\nAna,1\n")
    send(day(4).replace("date", "when"))
    [note] = site.build()["raw_sales"].notes
    assert note.startswith("shop/sales/today.csv (version 4) is in no total")


@pytest.mark.long
def test_each_version_of_an_archive_is_read_and_an_erasure_keeps_those_that_wait(site, send):
    def archive(number):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
            file.writestr("sales.csv", day(number))
        return [packed.getvalue()]

    send(archive(1), "Rui Tembe", "a.zip")
    site.build()
    send(archive(2), "Rui Tembe", "a.zip")
    send(archive(3), "Ana", "a.zip")
    site.books.erase(values="Rui Tembe")
    site.build()
    assert [origin for *_, origin in site.rows(VERSIONS)] == ["[erased 1]", "[erased 1]", "Ana"]
    assert site.holding("Tembe") == []


@pytest.mark.long
def test_a_masked_person_is_not_named_by_an_origin(site):
    context = site.context("wind")
    site.drop("wind/turbines/turbines.csv", REGISTER)
    for name, hour in (("Anna Berg 1.csv", 1), ("Anna Berg 2.csv", 2)):
        rows = f"{STOPS}T1,2025-03-0{hour}T01:00,2025-03-0{hour}T02:00,scheduled,Anna Berg,\n"
        land(context, context.business.feed("maintenance"), name, [rows.encode()], f"sftp://example.org/{name}")
        site.build()
    assert site.value("select count(origin) from ledger.files") == 2 and site.holding("Berg") == []
