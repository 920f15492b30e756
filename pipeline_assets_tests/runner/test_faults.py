"""After any fault, readers see a whole run, and the next run gives what an undisturbed one gives."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from dagster import DagsterRunStatus

from pipeline_assets.ingest import file_import
from pipeline_assets.orchestration.instance import open_instance
from pipeline_assets_tests.site import MILL, Site, deliveries

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="They use POSIX signals and limits.")

RUN = ["pipeline", "run", "mill", "--no-reports"]
KILLED_AT = """
import os, pathlib, re, signal, sys
from pipeline_assets.home import Home
from pipeline_assets.runner.build import build
from pipeline_assets.runner.graph import graph_of
from pipeline_assets.runner.outcomes import Request
from pipeline_assets.runner.project import Project
from pipeline_assets.storage.connection import Warehouse

def watch(owner, name, describe):
    original = getattr(owner, name)
    def watched(*arguments, **options):
        die_at(f"before {describe(*arguments)}")
        result = original(*arguments, **options)
        die_at(f"after {describe(*arguments)}")
        return result
    setattr(owner, name, watched)

def die_at(moment):
    if re.search(sys.argv[1], moment):
        os.kill(os.getpid(), signal.SIGKILL)

watch(Warehouse, "execute", lambda _, sql, *parameters: sql)
watch(pathlib.Path, "replace", lambda _, to: "replace" if to.suffix == ".duckdb" else f"writing {to}")
watch(os, "link", lambda *_: "link")
watch(pathlib.Path, "unlink", lambda path: f"deleting {path}")
context = Project(Home.from_environment()).context("mill")
build(context, Request([name for name in graph_of(context) if name != "report"]))
"""
BEFORE_PUBLISHING = [
    r"before writing .*\.raw",
    "after insert into ledger.sheets",
    r"after writing .*\.typed",
    "(?s)after .*insert into staging.mill1_daily__dispositions by name select",
    "after .*insert into fct_daily_operations",
    "after checkpoint",
    "after link",
    "before replace",
]
AFTER_PUBLISHING = ["after replace", r"after deleting .*\.runs"]


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A built home with corrections waiting, its tables before and after them, and how long their run takes."""
    waiting = Site(tmp_path_factory.mktemp("waiting"))
    for day in range(1, 6):
        waiting.drop(f"mill/mill1/{day}.csv", MILL + deliveries(range(1, 200), day))
    waiting.business = "mill"
    waiting.call(*RUN)
    waiting.load("mill/mill1", ("6.csv", MILL + deliveries([1], 6)))
    before = waiting.tables()
    for day in range(1, 6):
        waiting.drop(
            f"mill/mill1/{day}-corrected.csv", MILL + deliveries([1], day, kg=900) + deliveries(range(2, 199), day)
        )
    undisturbed, began = copy_of(waiting, tmp_path_factory.mktemp("undisturbed")), time.monotonic()
    undisturbed.call(*RUN)
    return waiting, before, time.monotonic() - began, undisturbed.tables()


def copy_of(original, folder):
    copy = Site(shutil.copytree(original.root, folder, dirs_exist_ok=True))
    copy.business = original.business
    return copy


def assert_whole_and_then_completed(site, story):
    _, before, _, after = story
    assert site.tables() in (before, after)
    site.build()
    assert site.tables() == after


@pytest.mark.parametrize("moment", BEFORE_PUBLISHING + AFTER_PUBLISHING)
def test_killed_at_each_step_of_publishing(story, tmp_path, moment):
    site = copy_of(story[0], tmp_path)
    site.call(sys.executable, "-c", KILLED_AT, moment, status=-signal.SIGKILL)
    assert site.tables() == story[1 if moment in BEFORE_PUBLISHING else 3]
    assert_whole_and_then_completed(site, story)
    assert list(site.root.rglob("*.draft")) == []


@pytest.mark.parametrize("tenths", [2, 4, 6, 8])
def test_killed_at_any_moment(story, tmp_path, tenths):
    site = copy_of(story[0], tmp_path)
    run = site.start(*RUN)
    time.sleep(story[2] * tenths / 16)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    assert run.returncode == -signal.SIGKILL
    assert_whole_and_then_completed(site, story)


def test_what_a_killed_run_built_is_recorded_by_the_next(story, tmp_path):
    site = copy_of(story[0], tmp_path)
    run = site.start(*RUN)
    instance = open_instance(site.home.dagster)
    while not any(record.status == DagsterRunStatus.STARTED for record in instance.get_runs()):
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    site.call(*RUN)
    latest, killed, _ = instance.get_runs()
    assert (latest.status, killed.status) == (DagsterRunStatus.SUCCESS, DagsterRunStatus.FAILURE)
    events = [entry.dagster_event for entry in instance.all_logs(latest.run_id) if entry.asset_materialization]
    assert len([event for event in events if event.asset_key.path[-1] == "fct_daily_operations"]) == 5


@pytest.mark.parametrize("sign", ["history/runs.db", "history/runs/index.db", "schedules/schedules.db"])
def test_killed_while_dagster_s_storage_is_first_made(story, site, sign):
    shutil.copytree(story[0].home.materials, site.home.materials)
    run = site.start(*RUN)
    while not (site.home.dagster / sign).exists() and run.poll() is None:
        time.sleep(0.002)
    time.sleep(0.01)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    site.call(*RUN)
    site.business = "mill"
    assert site.tables() == story[3] and open_instance(site.home.dagster).get_runs()[0].is_success


def test_four_runs_at_once_on_a_new_home(story, site):
    shutil.copytree(story[0].home.materials, site.home.materials)
    runs = [site.start(*RUN) for _ in range(4)]
    said = [run.communicate(timeout=200)[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 4, said
    site.business = "mill"
    assert site.tables() == story[3]


def test_readers_open_and_close_throughout_a_run_and_see_one_run_at_a_time(story, tmp_path):
    site, seen = copy_of(story[0], tmp_path), set()
    weights = "select (select sum(paddy_weight_kg) from stg_mill1_daily), sum(paddy_weight_kg) from dim_farmers"
    run = site.start(*RUN)
    while run.poll() is None:
        seen.update(site.rows(weights))
    assert run.communicate() and run.returncode == 0
    assert len(seen) == 2 and all(staged == summed for staged, summed in seen)


def test_a_run_names_a_program_that_has_the_warehouse_open_for_writing_and_gives_up_in_time(story, tmp_path):
    site = copy_of(story[0], tmp_path)
    with site.connect(read_only=False) as writer:
        writer.execute("create table my_notes as select 'kept' as note")
        site.write("pipeline.toml", "[running]\nwait_seconds = 0.2\n")
        assert "still open" in site.call(*RUN, status=1)
        site.write("pipeline.toml", "")
        run = site.start(*RUN)
        assert f"(PID {os.getpid()})" in run.stdout.readline()
    run.communicate(timeout=100)
    assert run.returncode == 0 and site.tables() == story[3] | {"my_notes": [("kept",)]}


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs root on Linux.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("free_kb", [0, 400, 2500])
def test_a_full_disk(story, small_disk, free_kb):
    site = copy_of(story[0], small_disk)
    ballast = site.write("ballast", b"x" * (shutil.disk_usage(small_disk).free - 1024 * free_kb))
    assert "disk is full" in site.call(*RUN, status=1)
    ballast.unlink()
    assert_whole_and_then_completed(site, story)
    site.call(*RUN)


def test_a_file_that_changes_while_it_is_read_waits_for_the_next_run(story, tmp_path, monkeypatch):
    site = copy_of(story[0], tmp_path)
    path = site.home.materials / "mill/mill1/5-corrected.csv"
    content, modified, read_sheets = path.read_bytes(), path.stat().st_mtime, file_import.read_sheets
    path.write_bytes(content[:3000])

    def finish_copying_meanwhile(file, score):
        yield from read_sheets(file, score)
        if file == path:
            site.drop("mill/mill1/5-corrected.csv", content, modified)

    with monkeypatch.context() as patch:
        patch.setattr(file_import, "read_sheets", finish_copying_meanwhile)
        assert "still being written" in site.build()["raw_mill1_daily"].notes[0]
    assert site.value("select count(*) from stg_mill1_daily where source_file like '%/5.csv'") == 199
    site.build()
    assert site.tables() == story[3]
