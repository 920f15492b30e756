"""One real daemon for all the tests that need it. It starts on a home that was twice stopped in the middle of a run."""

import shutil
import signal
import time
from dataclasses import dataclass, field

import dagster as dg
import pytest

from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets_tests.listener import Service, listening
from pipeline_assets_tests.orchestration.deployment import HEADER, SALES, TOTAL
from pipeline_assets_tests.orchestration.serving import ask, eventually, serving
from pipeline_assets_tests.site import MILL, Site, delivery

GATE = """
import pathlib, time

def compute(warehouse):
    home = pathlib.Path(__file__).parents[2]
    while (home / "closed").exists():
        (home / "reached").touch()
        time.sleep(0.2)
    return [{"n": 1}]
"""
DAYS = """{ assetNodeOrError(assetKey: {path: ["mill", "fct_daily_operations"]}) {
    ... on AssetNode { partitionKeys } } }"""


@dataclass
class Served:
    site: Site
    instance: dg.DagsterInstance
    chat: Service
    address: str = ""
    after_stops: list = field(default_factory=list)
    """The shop's runs, as each stop left them."""

    def runs(self, job):
        return self.instance.get_runs(dg.RunsFilter(job_name=job))

    def column(self, business, sql):
        self.site.business = business
        return self.site.column(sql) if self.site.home.database(business).exists() else None

    def state(self, name):
        return next((state for state in self.instance.all_instigator_state() if state.instigator_name == name), None)

    def set_sensor(self, name, is_on):
        state = self.state(name)
        self.instance.update_instigator_state(state.with_status(type(state.status)["RUNNING" if is_on else "STOPPED"]))

    def wait_at_gate(self):
        (self.site.root / "reached").unlink(missing_ok=True)
        eventually((self.site.root / "reached").exists)


def declare(site, chat):
    """The shop's runs stop at a gate while it is closed. The till expects a new day each minute."""
    site.declare(SALES.replace("irregularly", "daily"), 'Table("fct_total", "The total.")', fct_total=TOTAL)
    shutil.copytree(site.home.businesses / "shop", site.home.businesses / "till")
    gate = 'Computed("int_gate", "A gate.", inputs=["stg_sales"], columns=[Whole("n")])'
    site.declare(SALES, f'Table("fct_total", "The total."), {gate}')
    site.write("businesses/shop/int_gate.py", GATE)
    alerts = f'[alerts]\nurls = ["{chat.address}"]\n'
    site.write("pipeline.toml", f"[running]\nquiet_seconds = 0\n[monitoring]\nstall_hours = 0.01\n{alerts}")
    site.drop("shop/sales/a.csv", HEADER + "A,2025-03-01,5,0\n")


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("served"))
    with listening() as chat, open_instance(site.home.dagster) as instance:
        declare(site, chat)
        served, closed = Served(site, instance, chat), site.write("closed", "")
        for stop in (signal.SIGINT, signal.SIGKILL):
            with serving(site, stop_with=stop):
                served.wait_at_gate()
                eventually(lambda: served.state("till_daily") and served.state("shop_crashes"))
            served.after_stops.append(served.runs("refresh_shop")[0])
        closed.unlink()

        # The till is left to its schedule, which has been off since before its last tick was due.
        served.set_sensor("till_files", is_on=False)
        site.drop("till/sales/a.csv", HEADER + "A,2025-03-01,7,0\n")
        schedule, long_ago = served.state("till_daily"), time.time() - 25 * 3600
        data = schedule.instigator_data._replace(start_timestamp=long_ago, last_iteration_timestamp=long_ago)
        instance.update_instigator_state(schedule.with_data(data))
        with serving(site) as served.address:
            yield served


@pytest.fixture(scope="package")
def mill(served):
    """Its first file arrives while the server runs. Gives the partitions that are offered once it is loaded."""

    def offered():
        return (ask(served.address, DAYS)["assetNodeOrError"] or {}).get("partitionKeys", [])

    served.site.drop("mill/mill1/a.csv", MILL + "".join(delivery(1, day) for day in range(1, 6)))
    eventually(lambda: any(run.is_success for run in served.runs("refresh_mill")) and 0 < len(offered()) < 100)
    return offered()
