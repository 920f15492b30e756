import json
import re
import shutil
import signal
from urllib.request import Request, urlopen

import dagster as dg
import pytest
from playwright.sync_api import expect, sync_playwright

from pipeline_assets.orchestration.instance import open_instance
from pipeline_assets_tests.orchestration.serving import eventually, serving
from pipeline_assets_tests.site import MILL, REPOSITORY, delivery

pytestmark = pytest.mark.ui

SCREENSHOTS = REPOSITORY / "screenshots"
FACT = dg.AssetKey(["mill", "fct_daily_operations"])
NO_SENSOR_RUNS = "[running]\nquiet_seconds = 9999\n"
BACKFILL = """mutation ($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) { __typename } }"""
WEIGHTS = "select paddy_weight_kg from fct_daily_operations order by mill_date"


@pytest.fixture
def page():
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"]
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        yield browser.new_page(viewport={"width": 1900, "height": 1000})
        browser.close()


def is_idle_after(instance, runs):
    return len(found := instance.get_runs()) >= runs and all(run.is_finished for run in found)


def test_one_mill_day_is_materialized_from_the_graph_and_its_checks_pass(site, page):
    site.write("pipeline.toml", NO_SENSOR_RUNS)
    site.drop("mill/mill1/a.csv", MILL + delivery(1, 1, 111) + delivery(1, 2, 222))
    site.business, instance = "mill", open_instance(site.home.dagster)
    with serving(site, stop_with=signal.SIGINT) as address:
        page.goto(f"{address}/locations/pipeline_assets.definitions/asset-groups/mill/lineage")
        expect(page.get_by_text("fct_daily_operations").first).to_be_visible()
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="Show all partitions").click()
        partitions = page.get_by_role("dialog").get_by_role("textbox").first
        partitions.fill("2025-03-02")
        partitions.press("Enter")
        page.get_by_role("button", name=re.compile("^Launch")).last.click()
        eventually(lambda: instance.get_materialized_partitions(FACT) and is_idle_after(instance, 1))
        eventually(lambda: site.home.report("mill").exists() and is_idle_after(instance, 1))
        assert site.column(WEIGHTS) == [222]

        page.goto(f"{address}/locations/pipeline_assets.definitions/asset-groups/mill/lineage")
        expect(page.get_by_text("8 / 8 Passed").first).to_be_visible()
        page.screenshot(path=SCREENSHOTS / "asset-graph.png")
        page.goto(f"{address}/assets/mill/fct_daily_operations?view=checks")
        expect(page.get_by_text("Succeeded")).to_have_count(3)
        page.screenshot(path=SCREENSHOTS / "checks.png")


def test_backfills_run_at_once(site):
    site.write("pipeline.toml", NO_SENSOR_RUNS)
    site.load("mill/mill1", ("a.csv", MILL + "".join(delivery(1, day) for day in range(1, 6))))
    site.drop("mill/mill1/a-corrected.csv", MILL + "".join(delivery(1, day, day) for day in range(1, 6)))
    site.attempt(days=[])
    site.drop("mill/mill2/still-copying.json", "[]")  # The sensor waits for it, and leaves the days to us.
    instance = open_instance(site.home.dagster)
    assets = [{"path": ["mill", name]} for name in ("stg_mill1_daily", "int_daily_operations", "fct_daily_operations")]
    with serving(site) as address:
        for days in (["2025-03-01", "2025-03-02"], ["2025-03-04", "2025-03-05"]):
            body = {"query": BACKFILL, "variables": {"params": {"assetSelection": assets, "partitionNames": days}}}
            urlopen(Request(f"{address}/graphql", json.dumps(body).encode(), {"Content-Type": "application/json"}))
        eventually(lambda: len(instance.get_materialized_partitions(FACT)) >= 4 and is_idle_after(instance, 2))
        eventually(lambda: [backfill.status.name for backfill in instance.get_backfills()] == ["COMPLETED_SUCCESS"] * 2)
    assert site.column(WEIGHTS) == [1, 2, 1000, 4, 5]


def test_the_daemon_sees_a_file_and_then_its_correction(site):
    site.write("pipeline.toml", "[running]\nquiet_seconds = 2\n")
    site.business, instance = "mill", open_instance(site.home.dagster)
    with serving(site):
        for runs, name in enumerate(["a.csv", "a-corrected.csv"], 1):
            site.drop(f"mill/mill1/{name}", MILL + delivery(1, kg=runs))
            eventually(lambda runs=runs: is_idle_after(instance, runs))
            assert site.column(WEIGHTS) == [runs]
    assert [run.is_success for run in instance.get_runs()] == [True, True]


@pytest.mark.parametrize("width", [1100, 390])
def test_reports_fit_the_screen_and_ask_for_nothing(samples, page, width):
    requests = []
    page.on("request", lambda request: requests.append(request.url.split(":")[0]))
    page.set_viewport_size({"width": width, "height": 900})
    for business in ("mill", "wind", "textile", "honey"):
        page.goto(samples.home.report(business).as_uri())
        page.screenshot(path=SCREENSHOTS / f"{business}-{width}.png")
        page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("document.images.length > 2 && [...document.images].every(image => image.naturalWidth)")
    assert set(requests) <= {"file", "data"}
