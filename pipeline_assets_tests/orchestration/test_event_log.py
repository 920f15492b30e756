from threading import Event

import dagster as dg
from dagster._core.instance.ref import InstanceRef

from pipeline_assets.orchestration.instance import open_instance


@dg.job
def nothing():
    pass


def test_dagster_s_own_storage_follows_a_run_as_it_is_written(site):
    with open_instance(site.home.dagster) as ours:
        theirs = dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(site.home.dagster)))
        run, heard = ours.create_run_for_job(nothing), Event()
        ours.report_engine_event("first", run)
        theirs.watch_event_logs(run.run_id, None, lambda event, _: event.message == "second" and heard.set())
        ours.report_engine_event("second", run)
        assert heard.wait(20)
        assert [event.message for event in theirs.all_logs(run.run_id)] == ["first", "second"]
        theirs.dispose()


def test_storage_that_the_user_chose_is_used(site):
    elsewhere = site.root / "elsewhere"
    site.write(".dagster/dagster.yaml", f"storage:\n  sqlite:\n    base_dir: {elsewhere}\n")
    with open_instance(site.home.dagster) as instance:
        run = instance.create_run_for_job(nothing)
        instance.report_engine_event("first", run)
    assert (elsewhere / "history" / "runs" / f"{run.run_id}.db").exists()
    assert not (site.home.dagster / "history").exists()
