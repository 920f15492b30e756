"""What is the same for every kind of source: its settings, and how it shows. A folder stands in for them all."""

import json
import re
import shutil
import sys
import time

import dagster as dg
import pytest

from pipeline_assets import UsageError
from pipeline_assets.declarations.sources import Source
from pipeline_assets.fetch import fetcher
from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets.orchestration.sources.specs import CHECKS
from pipeline_assets_tests.fetch.servers import Share
from pipeline_assets_tests.fetch.shop import day
from pipeline_assets_tests.listener import listening
from pipeline_assets_tests.orchestration.deployment import Deployment, materialized
from pipeline_assets_tests.site import REPOSITORY

SIGNED = 'password_env = "TILL_PASSWORD"\n'
MANUAL = REPOSITORY / "docs/sources.md"


@pytest.fixture
def share(shop, tmp_path):
    (share := Share(tmp_path / "share [1]")).put("a.csv", day(1))
    shop.source(f"{share.url}/*.csv")
    return share


@pytest.fixture
def instance(site):
    with open_instance(site.home.dagster) as instance:
        yield instance


def another(url):
    return f'[[sources]]\nfeed = "shop/sales"\nname = "other"\nurl = "{url}"\n'


@pytest.mark.parametrize(
    ("url", "settings", "said"),
    [
        ("sftp://a:synthetic@example.org/", "", "has a password"),
        ("sftp://a:synthetic/7@example.org/", "", "host or port"),
        ("sftp://a@example.org/", 'password_env = "synthetic-7"', "not its value"),
        ("sftp://a@example.org/", 'password = "synthetic"', "Did you mean password_env"),
        ("sftp://example.org/", "", "name to sign in with"),
        ("ftp://example.org/", "", "must start with"),
        ("http://a@example.org/a.csv", SIGNED, "Use https://"),
        ("webdav://a@example.org/", SIGNED, "Use webdavs://"),
        ("s3://a@exports/", f'{SIGNED}endpoint_url = "http://example.org"', "encrypted"),
        ("imaps://a@example.org/INBOX", SIGNED, "senders"),
        ("https://example.org/export?key=synthetic", "", "save_as"),
        ("https://example.org/export", 'save_as = "../a.csv"', "no folders"),
        ("file:///a", 'senders = ["a@example.org"]', "senders is for imap"),
        ("file:///a", 'url_env = "A"', "either url or url_env"),
        ("file:///a", another("file:///b").replace("other", "Till"), "share the folder"),
    ],
)
def test_a_mistake_in_a_source_is_named_without_its_secret(shop, url, settings, said):
    shop.source(url, settings)
    with pytest.raises(UsageError, match=said) as mistake:
        shop.site.context()
    assert "synthetic" not in str(mistake.value).partition("pipeline.toml")[2]


def test_a_source_s_folder_depends_on_its_address_alone():
    urls = ["sftp://a@example.org/x/*.csv", "sftp://a@example.org/y/*.csv", "file:///mnt/My%20Drive/*.csv"]
    folders = [Source(feed="shop/sales", url=url).folder for url in urls]
    assert folders == ["example.org-11d925", "example.org-4cc7e7", "My-Drive-af1515"]


def test_the_manual_has_every_setting_and_check_and_its_examples_are_valid(site):
    text = MANUAL.read_text(encoding="utf-8")
    assert [name for name in [*Source.model_fields, *(c.name for c in CHECKS)] if f"`{name}`" not in text] == []
    site.write("pipeline.toml", "\n".join(re.findall(r"```toml\n(.*?)```", text, re.DOTALL)))
    assert site.context("honey").sources and site.context("wind").sources


def test_a_missing_back_end_gives_its_install_command(shop, monkeypatch):
    monkeypatch.setattr(fetcher, "find_spec", lambda _: None)
    declared = (REPOSITORY / "pyproject.toml").read_text(encoding="utf-8")
    for extra in ("sftp", "s3"):
        shop.source(None, f'url_env = "PLACE"\n{SIGNED}')
        monkeypatch.setenv("PLACE", f"{extra}://till@127.0.0.1/")
        python, requirement = re.search(r"Run: (.+) -m pip install (.+)", shop.failure()).groups()
        assert sys.executable in python and f"{extra} = [{requirement}]" in declared


def test_two_names_that_a_disk_may_take_for_one_stay_two_files(shop, share):
    share.put("A.csv", day(2), age=500)
    share.put("b:1.csv", day(3))
    share.put("b_1.csv", day(4), age=500)
    assert len({name.casefold() for name in shop.fetch()}) == 4
    share.put("b_1.csv", day(5), age=200)
    assert shop.fetch() != ["b_1.csv"] and shop.files()["b_1.csv"] == day(3)


@pytest.mark.sources
def test_a_name_that_is_not_unicode_is_still_loaded(shop, share):
    share.put("caf\udce9.csv", day(2, amount=5))
    share.put("caf\udce9.png", "x")
    shop.source(share.url)
    assert sorted(shop.fetch()) == ["a.csv", "caf_.csv"] and shop.total() == (2, 6)


def test_our_own_copies_are_not_fetched(shop):
    shop.site.write("inbox/a.csv", day(1))
    shop.source(f"{shop.site.root.as_uri()}/**/*.csv")
    assert (shop.fetch(), shop.fetch()) == (["inbox/a.csv"], [])


@pytest.mark.sources
def test_a_home_with_no_sources_imports_none_of_this(shop):
    shop.site.drop("shop/sales/a.csv", day(1))
    script = "import sys; from pipeline_assets import Books; Books('.', 'shop').run(); print(*sys.modules)"
    heavy = r"\b(?:fsspec|httpx|imap_tools|paramiko|s3fs|\S+\.(?:sources|fetcher|fetching|fetch\.health))\b"
    assert re.findall(heavy, shop.site.call(sys.executable, "-c", script)) == []


@pytest.mark.sources
@pytest.mark.parametrize("way", ["forget", "erase"])
def test_a_file_that_was_taken_out_does_not_come_back(shop, share, way):
    share.put("b.csv", day(2))
    assert shop.books.run(reports=False).published
    file = "shop/sales/till/a.csv"
    shop.books.forget(file) if way == "forget" else shop.books.erase(files=file)
    (shop.folder / "a.csv").unlink()
    share.put("a.csv", day(1), age=500)
    share.put("renamed.csv", day(1))
    assert shop.fetch() == []
    shutil.rmtree(shop.folder)
    assert shop.fetch() == ["b.csv"] and shop.total() == (1, 1)
    share.put("a.csv", day(3), age=200)
    assert shop.fetch() == ["a.csv"] and shop.total() == (2, 2)


@pytest.mark.sources
def test_a_source_that_fails_or_goes_quiet_shows_everywhere_and_the_others_load(shop, share, tmp_path):
    site, gone = shop.site, tmp_path / "gone"
    with listening() as (address, alerts):
        more = f'{another(gone.as_uri())}[alerts]\nurls = ["{address}"]'
        shop.source(f"{share.url}/*.csv", "stall_hours = 2", more=more)
        assert "skipped" in site.ask("run", "shop", "--dry-run") + site.ask("run", "shop", "--offline")
        failure = f"shop/sales could not be fetched from {gone.as_uri()}. There is no such file or folder."
        assert f"Error: {failure}" in site.call_here("pipeline", "run", "shop", status=1)
        assert failure in site.call_here("pipeline", "fetch", status=1) and shop.total() == (1, 1)
        assert f"Warning: At the last fetch, {failure}" in site.ask("run", "shop", "--offline")
        assert failure in site.ask("status") and alerts == [failure]
        assert "be fetched, so its figures may be behind" in site.home.report("shop").read_text()

        gone.mkdir()
        health = json.loads((noted := shop.folder / ".health.json").read_text())
        noted.write_text(json.dumps(health | {"last_delivered": time.time() - 3 * 3600}))
        assert "has gone quiet" in site.ask("run", "shop") and "has gone quiet" in alerts[1]
        [quiet, mended] = json.loads(site.ask("status", "--json"))["shop"]["sources"]
        assert quiet["silence"] and (mended["failure"], mended["silence"]) == ("", "")
        page = site.home.report("shop").read_text()
        assert "have stopped coming" in page and "be fetched" not in page


@pytest.mark.sources
def test_dagster_fetches_each_source_at_its_interval_and_on_the_schedule(shop, share, tmp_path, instance):
    def run(automation, job, context):
        result = automation.evaluate_tick(context)
        job = dagster.definitions.resolve_job_def(job)
        runs = [dagster.run(job, asset_selection=r.asset_selection, tags=r.tags) for r in result.run_requests]
        return result, runs[0] if runs else None

    def tick(cursor):
        context = dg.build_sensor_context(dagster.instance, cursor, repository_def=repository)
        result, started = run(repository.get_sensor_def("shop_sources"), "fetch_shop", context)
        return result.cursor, started

    def daily():
        context = dg.build_schedule_context(instance, repository_def=repository)
        return run(repository.get_schedule_def("shop_daily"), "refresh_shop", context)[1]

    shop.source(f"{share.url}/*.csv", "fetch_minutes = 1", 20, more=another((gone := tmp_path / "gone").as_uri()))
    dagster = Deployment(shop.site, "shop")
    dagster.instance = instance
    repository = dagster.definitions.get_repository_def()
    parents = repository.asset_graph.get(dagster.key("raw_sales")).parent_keys
    assert parents == {dagster.key("source_sales_till"), dagster.key("source_sales_other")}

    red = daily()
    assert not red.success and {"source_sales_till", "stg_sales", "report"} <= materialized(red)
    assert "source_sales_other" not in materialized(red) and shop.site.value("select count(*) from stg_sales") == 1
    assert "no such file" in dagster.check("source_sales_other", "source_answers").description

    gone.mkdir()
    cursor, both = tick(None)
    assert both.success and materialized(both) == {"source_sales_till", "source_sales_other"}
    assert dagster.check("source_sales_other", "source_answers").passed and tick(cursor)[1] is None
    share.put("b.csv", day(2))
    two_minutes_on = json.dumps({path: asked - 120 for path, asked in json.loads(cursor).items()})
    assert materialized(tick(two_minutes_on)[1]) == {"source_sales_till"}
    assert dagster.tick() == "succeeded" and shop.site.value("select count(*) from stg_sales") == 2
    assert dagster.tick() == "Nothing is stale." and daily().success
