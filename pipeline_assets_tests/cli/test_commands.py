import json
import sys

import pytest

from pipeline_assets.engine.project import Project
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets_tests.site import MILL, deliveries, delivery


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("[wind]\nknot_farms = []", "Did you mean knots_farms"),
        ("[wnd]", "Did you mean wind"),
        ('[wind]\ntimezone = "Berlin"', "not a time zone"),
        ("[mill]\nschedule_hour = 24", "schedule_hour"),
        ("[mill", "line|end of document"),
        ('[layouts]\nfeed = "wind/scada"', "double brackets"),
        ('[[layouts]]\nfeed = "wind/scda"', "Did you mean wind/scada"),
        ('[[layouts]]\nfeed = "wind/scada"\ncolumns = { power_kw = "P" }', "power_output_kw"),
        ('[[layouts]]\nfeed = "wind/scada"\ndate_format = "dd/mm/yyyy"', "needs a year"),
        ('[[layouts]]\nfeed = "mill/mill1"\nstamps = "end"', "time in its key"),
    ],
)
def test_a_wrong_setting_is_named(site, settings, said):
    site.write("pipeline.toml", settings)
    with pytest.raises(UsageError, match=f"pipeline.toml.*({said})"):
        site.context("honey")


def test_init_writes_settings_that_are_the_defaults_and_overwrites_nothing(site):
    site.ask("init")
    defaults = Project(site.home).contexts()
    lines = site.home.settings.read_text().split("# Files whose")[0].splitlines()[1:]
    site.write("pipeline.toml", uncommented := "\n".join(line.removeprefix("# ") for line in lines))
    for given, default in zip(Project(site.home).contexts(), defaults, strict=True):
        assert [dict(given.settings), dict(given.monitoring)] == [dict(default.settings), dict(default.monitoring)]
    site.ask("init")
    assert site.home.settings.read_text() == uncommented


@pytest.mark.long
def test_exit_statuses_and_what_is_said(site):
    assert "no business mil" in site.call("pipeline", "run", "mil", status=2)
    assert "no warehouse yet" in site.call("pipeline", "query", "mill", "select 1", status=1)
    site.drop("mill/mill1/a.csv", MILL + delivery(1) + delivery(2, kg="x"))
    site.drop("stray.csv", MILL)
    refused = site.drop("mill/mill1/scan.pdf", "%PDF")
    for _ in range(2):
        said = site.call("pipeline", "run", "--no-reports", status=1)
        assert (
            "scan.pdf is refused" in said
            and "stray.csv is not loaded" in said
            and "wind" not in said.split("Warning")[0]
        )
    assert "no_such" in site.call("pipeline", "query", "mill", "select no_such", status=2)

    [feed, _] = json.loads(site.ask("status", "--json"))["mill"]["feeds"]
    assert feed["rows"] == {"read": 2, "staged": 1, "rejected": 1, "replaced": 0, "flagged": 0}
    assert (feed["watermark"], feed["file_counts"]) == ("2025-03-01", {"loaded": 1, "refused": 1})
    site.business = "mill"
    assert site.value("select count(*) from ledger.watermarks") == 1

    refused.unlink()
    run = sys.executable, "-X", "importtime", "-m", "pipeline_assets", "run", "--no-reports"
    assert not {"dagster", "pandas.core"} & set(site.call(*run, "--rebuild").split())
    said = site.call(*run)
    assert "nothing new" in said and not {"dagster", "polars"} & set(said.split())


def test_forgetting_an_unknown_file_suggests_a_known_one(site):
    site.load("mill/mill1", ("day1.csv", MILL + delivery(1)))
    with pytest.raises(UsageError, match=r"Did you mean mill/mill1/day1\.csv"):
        site.ask("forget", "mill/mill1/day2.csv")


def test_a_warehouse_from_a_newer_release_is_refused(site):
    site.load("mill/mill1", ("a.csv", MILL))
    with site.connect(read_only=False) as connection:
        connection.execute("update ledger.facts set value = '99' where name = 'format'")
    with pytest.raises(PipelineError, match="format 99, from a newer release"):
        site.ask("status")


def test_a_run_with_nothing_new_still_names_a_mistake_in_the_metrics(site):
    site.write("sales.csv", "date,amount\n2025-03-13,5\n")
    site.call_here("pipeline", "new", "shop", "--from", "sales.csv")
    site.call_here("pipeline", "run", "shop", "--no-reports")
    metrics = site.root / "businesses/shop/metrics.yml"
    metrics.write_text(metrics.read_text().replace("stg_sales", "stg_sale"))
    assert "there is no table stg_sale." in site.call_here("pipeline", "run", "shop", "--no-reports", status=2)


def test_a_map_with_dates_for_keys_is_given_as_json(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2])))
    answer = site.ask("query", "mill", "select histogram(mill_date) as days from stg_mill1_daily", "--format", "json")
    assert json.loads(answer) == [{"days": {"2025-03-01": 2}}]
