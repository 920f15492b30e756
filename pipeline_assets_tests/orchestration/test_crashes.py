import subprocess
import sys

import dagster as dg

from pipeline_assets.orchestration.hosting.crashes import crash_sensor, fail_dead_runs
from pipeline_assets.orchestration.hosting.liveness import alive
from pipeline_assets_tests.orchestration.deployment import Deployment, open_shop

KILLED = """
import os, sys
from pipeline_assets.home import Home
from pipeline_assets.orchestration.hosting.liveness import alive
with alive(Home.from_environment(), sys.argv[1]):
    os._exit(0)
"""


@dg.op
def their_step():
    pass


@dg.job
def their_job():
    their_step()


def test_the_crash_sensor_leaves_no_word_in_the_log_of_another_s_run(site):
    open_shop(site)
    shop = Deployment(site, "shop")
    result = shop.run(their_job)
    context = dg.build_run_status_sensor_context(
        "shop_crashes", result.get_run_success_event(), shop.instance, result.dagster_run
    )
    assert isinstance(crash_sensor(site.context())(context), dg.SkipReason)


def test_only_runs_that_are_ours_and_have_no_process_are_failed(site):
    open_shop(site)
    shop = Deployment(site, "shop")
    instance, ours = shop.instance, shop.definitions.resolve_job_def("refresh_shop")
    jobs = {"killed": ours, "working": ours, "silent": ours, "theirs": their_job}
    runs = {
        name: instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED).run_id for name, job in jobs.items()
    }
    subprocess.run([sys.executable, "-c", KILLED, runs["killed"]], env=site.environment, check=True)

    def failed():
        return [name for name, run_id in runs.items() if instance.get_run_by_id(run_id).is_failure]

    with alive(site.home, runs["working"]):
        assert (shop.tick(), failed()) == ("A run is under way.", ["killed"])
        fail_dead_runs(instance, site.home, starting_seconds=0)
        assert failed() == ["killed", "silent"]
    assert list(site.home.cache.glob("processes/*")) == []
