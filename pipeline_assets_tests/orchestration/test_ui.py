"""The screens, in Chromium."""

import re
import shutil

import dagster as dg
import pytest
from playwright.sync_api import expect, sync_playwright

from pipeline_assets.orchestration.hosting.server import graph_address
from pipeline_assets_tests.orchestration.deployment import HEADER
from pipeline_assets_tests.orchestration.serving import ask, eventually
from pipeline_assets_tests.site import MILL, REPOSITORY, delivery

pytestmark = pytest.mark.ui

SCREENSHOTS = REPOSITORY / "screenshots"
BACKFILL = """mutation ($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) { __typename } }"""


@pytest.fixture
def page():
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]
    expect.set_options(timeout=180_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": 1900, "height": 1000})
        page.set_default_timeout(180_000)
        yield page
        browser.close()


def test_a_run_from_the_terminal_is_red_for_a_held_file_which_a_link_answers_and_can_be_re_executed(served, page):
    site = served.site
    eventually(lambda: any(run.is_success for run in served.runs("refresh_till")))
    site.drop("till/sales/c.csv", HEADER + "".join(f"C{n},2025-03-03,1,0\n" for n in range(8)))
    site.drop("till/sales/c-corrected.csv", HEADER + "".join(f"C{n},2025-03-03,1,0\n" for n in range(5)))
    site.call("pipeline", "run", "till", status=1)
    served.set_sensor("till_files", is_on=True)
    eventually(lambda: served.runs("refresh_till")[0].is_failure, seconds=90)
    served.set_sensor("till_files", is_on=False)
    [run, *_] = served.runs("refresh_till")

    page.goto(f"{served.address}/runs/{run.run_id}")
    expect(page.get_by_text("fills in the job decide_till").first).to_be_visible()
    page.goto(f"{served.address}/assets/till/stg_sales?view=checks&checkDetail=no_open_questions")
    page.get_by_text("[Show Markdown]").click()
    page.get_by_role("link", name="replace").click()
    expect(page.get_by_text("No errors")).to_be_visible()
    page.screenshot(path=SCREENSHOTS / "answer.png")
    page.get_by_role("button", name="Launch Run").click()
    eventually(lambda: [run.is_success for run in served.runs("decide_till")] == [True])

    page.goto(f"{served.address}/runs/{run.run_id}")
    expect(page.get_by_text("needs attention").first).to_be_visible()
    page.screenshot(path=SCREENSHOTS / "run.png")
    page.get_by_role("button", name=re.compile("Re-execute all")).click()
    eventually(lambda: (again := served.runs("refresh_till")[0]).parent_run_id == run.run_id and again.is_finished)
    assert served.runs("refresh_till")[0].is_success
    assert served.column("till", "select count(*) from stg_sales where no like 'C%'") == [5]


def test_mill_days_are_materialized_from_the_graph_and_by_backfills_and_their_checks_pass(served, page, mill):
    weights = "select paddy_weight_kg from fct_daily_operations order by mill_date"
    served.set_sensor("mill_files", is_on=False)
    eventually(lambda: all(run.is_finished for run in served.runs("refresh_mill")))
    served.site.drop("mill/mill1/a-corrected.csv", MILL + "".join(delivery(1, day, day) for day in range(1, 6)))
    page.goto(graph_address(int(served.address.rpartition(":")[2]), "mill"))
    expect(page.get_by_text("100% filled").first).to_be_visible()
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_role("dialog").get_by_role("button", name="Latest").click()
    page.screenshot(path=SCREENSHOTS / "partitions.png")
    page.get_by_role("button", name=re.compile("^Launch")).last.click()
    eventually(lambda: served.column("mill", weights) == [1000, 1000, 1000, 1000, 5])

    assets = [{"path": ["mill", name]} for name in ("stg_mill1_daily", "int_daily_operations", "fct_daily_operations")]
    for days in (["2025-03-01", "2025-03-02"], ["2025-03-04"]):
        ask(served.address, BACKFILL, params={"assetSelection": assets, "partitionNames": days})
    eventually(lambda: {backfill.status.name for backfill in served.instance.get_backfills()} == {"COMPLETED_SUCCESS"})
    assert served.column("mill", weights) == [1, 2, 1000, 4, 5]

    page.goto(f"{served.address}/assets/mill/fct_daily_operations?view=checks")
    expect(page.get_by_text("Succeeded")).to_have_count(3)
    page.screenshot(path=SCREENSHOTS / "checks.png")
    runs = served.instance.get_runs_count()
    page.get_by_role("button", name="Execute all").click()
    eventually(lambda: served.instance.get_runs_count() > runs and served.instance.get_runs(limit=1)[0].is_finished)
    [run] = served.instance.get_runs(limit=1)
    assert run.is_success
    assert len(served.instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)) == 3
