"""`pipeline ui`, with Dagster's real daemon."""

import os
import signal

import dagster as dg
import pytest

from pipeline_assets_tests.orchestration.serving import ask, eventually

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


def test_a_run_that_is_killed_beside_the_server_is_failed_told_of_and_completed(served):
    eventually(lambda: served.runs("refresh_shop")[0].is_success)
    closed = served.site.write("closed", "")
    command = served.site.start("pipeline", "run", "shop", "--rebuild")
    served.wait_at_gate()
    eventually(lambda: served.runs("refresh_shop")[0].status == dg.DagsterRunStatus.STARTED)
    killed = served.runs("refresh_shop")[0].run_id
    os.killpg(command.pid, signal.SIGKILL)
    command.communicate()
    closed.unlink()
    eventually(lambda: served.runs("refresh_shop")[0].is_success and has_alert(served, killed[:8]))
    assert served.instance.get_run_by_id(killed).is_failure


def test_a_business_appears_with_its_first_file_and_offers_the_days_that_it_has(mill):
    assert mill == [f"2025-03-0{day}" for day in range(1, 6)]


def test_a_table_that_gets_no_news_stops_being_fresh(served):
    def status():
        return (ask(served.address, FRESHNESS)["assetNodeOrError"]["freshnessStatusInfo"] or {}).get("freshnessStatus")

    eventually(lambda: any(run.is_success for run in served.runs("refresh_till")))
    eventually(lambda: status() in ("WARNING", "DEGRADED"))
