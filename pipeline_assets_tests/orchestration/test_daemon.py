"""`pipeline ui`, with Dagster's real daemon."""

import os
import signal

import dagster as dg
import pytest

from pipeline_assets_tests.orchestration.deployment import HEADER
from pipeline_assets_tests.orchestration.serving import ask, eventually, serving
from pipeline_assets_tests.site import REPOSITORY, deliveries

pytestmark = pytest.mark.ui

FRESHNESS = """{ assetNodeOrError(assetKey: {path: ["till", "fct_total"]}) {
    ... on AssetNode { freshnessStatusInfo { freshnessStatus } } } }"""


def has_alert(served, text):
    return any(text in message for message in served.chat.messages)


def test_a_stop_in_the_middle_of_a_run_jams_nothing(served):
    interrupted, killed = served.after_stops
    assert interrupted.is_finished and killed.status == dg.DagsterRunStatus.STARTED
    assert served.instance.get_run_by_id(killed.run_id).is_failure
    eventually(lambda: served.runs("refresh_shop")[0].is_success)
    assert served.column("shop", "from fct_total") == [5]
    eventually(lambda: has_alert(served, f"Run {killed.run_id[:8]} stopped unexpectedly"))


def test_a_schedule_s_tick_builds_what_is_stale(served):
    eventually(lambda: any(run.is_success for run in served.runs("refresh_till")))
    assert served.runs("refresh_till")[-1].tags["dagster/schedule_name"] == "till_daily"
    assert served.column("till", "select amount from stg_sales where no = 'A'") == [7]


def test_what_a_killed_command_leaves_undone_is_done_by_the_sensor(served):
    eventually(lambda: served.runs("refresh_shop")[0].is_success)
    served.set_sensor("shop_files", is_on=False)
    closed = served.site.write("closed", "")
    served.site.drop("shop/sales/b.csv", HEADER + "B,2025-03-02,2,0\n")
    command = served.site.start("pipeline", "run", "shop")
    served.wait_at_gate()
    os.killpg(command.pid, signal.SIGKILL)
    command.communicate()
    closed.unlink()
    served.set_sensor("shop_files", is_on=True)
    eventually(lambda: served.column("shop", "from fct_total") == [7])


def test_the_daemon_alerts_to_a_refused_file_and_to_a_feed_that_has_stalled(served):
    refused = served.site.drop("shop/sales/odd.csv", "other,columns\n1,2\n")
    eventually(lambda: has_alert(served, "odd.csv is refused"))
    refused.unlink()
    eventually(lambda: any(run.is_success for run in served.runs("refresh_till")))
    served.set_sensor("till_files", is_on=True)
    eventually(lambda: has_alert(served, "till/sales has stalled"))
    served.set_sensor("till_files", is_on=False)
    eventually(lambda: all(run.is_finished for run in served.runs("refresh_till")))


def test_a_business_appears_with_its_first_file_and_offers_the_days_that_it_has(mill):
    assert mill == [f"2025-03-0{day}" for day in range(1, 6)]


def test_a_table_that_gets_no_news_stops_being_fresh(served):
    def status():
        return (ask(served.address, FRESHNESS)["assetNodeOrError"]["freshnessStatusInfo"] or {}).get("freshnessStatus")

    eventually(lambda: any(run.is_success for run in served.runs("refresh_till")))
    eventually(lambda: status() in ("WARNING", "DEGRADED"))


@pytest.mark.parametrize("tool", ["dagster", "dg"])
def test_dagster_s_own_commands_find_the_definitions_in_a_clone(site, monkeypatch, tool):
    monkeypatch.setenv("DAGSTER_DG_UPDATE_CHECK_ENABLED", "0")
    for name in ("pyproject.toml", "workspace.yaml"):
        site.write(name, (REPOSITORY / name).read_text())
    (site.root / "pipeline_assets").symlink_to(REPOSITORY / "pipeline_assets")
    site.drop("mill/mill1/day1.csv", deliveries([1]))
    with serving(site, signal.SIGINT, (tool, "dev")) as address:
        found = ask(address, "{ assetNodes { assetKey { path } } }")["assetNodes"]
    assert {"assetKey": {"path": ["mill", "stg_mill1_daily"]}} in found
