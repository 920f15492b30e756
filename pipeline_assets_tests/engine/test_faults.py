"""After any fault, readers see a whole run, and the next run gives what an undisturbed one gives."""

import os
import shutil
import signal
import subprocess
import sys
import time
from typing import NamedTuple

import pytest

from pipeline_assets.ingest import file_import
from pipeline_assets_tests.site import MILL, Site, deliveries

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="They use POSIX signals and limits.")

RUN = ["pipeline", "run", "mill", "--no-reports"]
KILLED_AT = """
import os, pathlib, re, signal, sys
from pipeline_assets.home import Home
from pipeline_assets.engine.build import build
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.engine.project import Project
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
    "after .*insert into fct_daily_operations",
    "after link",
]
AFTER_PUBLISHING = ["after replace", r"after deleting .*\.runs/\w+\.duckdb$"]


class Story(NamedTuple):
    waiting: Site
    before: dict
    after: dict


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A built home with corrections waiting, and its tables before and after them."""
    waiting = Site(tmp_path_factory.mktemp("waiting"))
    for day in range(1, 6):
        waiting.drop(f"mill/mill1/{day}.csv", MILL + deliveries(range(1, 200), day))
    waiting.build("mill")
    waiting.load("mill/mill1", ("6.csv", MILL + deliveries([1], 6)))
    before = waiting.tables()
    for day in range(1, 6):
        waiting.drop(
            f"mill/mill1/{day}-corrected.csv", MILL + deliveries([1], day, kg=900) + deliveries(range(2, 199), day)
        )
    undisturbed = copy_of(waiting, tmp_path_factory.mktemp("undisturbed"))
    undisturbed.build()
    return Story(waiting, before, undisturbed.tables())


def copy_of(original, folder):
    copy = Site(shutil.copytree(original.root, folder, dirs_exist_ok=True))
    copy.business = original.business
    return copy


def assert_whole_and_then_completed(site, story):
    assert site.tables() in (story.before, story.after)
    site.build()
    assert site.tables() == story.after


@pytest.mark.long
@pytest.mark.parametrize("moment", BEFORE_PUBLISHING + AFTER_PUBLISHING)
def test_killed_at_each_step_of_publishing(story, tmp_path, moment):
    site = copy_of(story.waiting, tmp_path)
    site.call(sys.executable, "-c", KILLED_AT, moment, status=-signal.SIGKILL)
    assert site.tables() == (story.before if moment in BEFORE_PUBLISHING else story.after)
    assert_whole_and_then_completed(site, story)
    assert list(site.root.rglob("*.draft")) == []


@pytest.mark.long
def test_runs_at_once_on_a_new_home(story, site):
    shutil.copytree(story.waiting.home.materials, site.home.materials)
    runs = [site.start(*RUN) for _ in range(2)]
    said = [run.communicate(timeout=200)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    site.business = "mill"
    assert site.tables() == story.after


@pytest.mark.long
def test_a_run_waits_for_a_program_that_writes_and_never_for_readers_who_see_one_run_at_a_time(story, tmp_path):
    site = copy_of(story.waiting, tmp_path)
    with site.connect(read_only=False) as writer:
        writer.execute("create table my_notes as select 'kept' as note")
        site.write("pipeline.toml", "[running]\nwait_seconds = 0.2\n")
        assert "still open" in site.call(*RUN, status=1)
        site.write("pipeline.toml", "")
        run = site.start(*RUN)
        assert f"(PID {os.getpid()})" in run.stdout.readline()
    weights, seen = (
        "select (select sum(paddy_weight_kg) from stg_mill1_daily), sum(paddy_weight_kg) from dim_farmers",
        set(),
    )
    while run.poll() is None:
        seen.update(site.rows(weights))
        time.sleep(0.1)
    run.communicate()
    seen.update(site.rows(weights))
    assert len(seen) == 2 and all(staged == summed for staged, summed in seen)
    assert run.returncode == 0 and site.tables() == story.after | {"my_notes": [("kept",)]}


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs root on Linux.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("free_kb", [0, 2500])
@pytest.mark.long
def test_a_full_disk(story, small_disk, free_kb):
    site = copy_of(story.waiting, small_disk)
    ballast = site.write("ballast", b"x" * (shutil.disk_usage(small_disk).free - 1024 * free_kb))
    assert "disk is full" in site.call(*RUN, status=1)
    ballast.unlink()
    assert site.tables() in (story.before, story.after)
    site.call(*RUN)
    assert site.tables() == story.after


def test_a_file_that_changes_while_it_is_read_waits_for_the_next_run(story, tmp_path, monkeypatch):
    site = copy_of(story.waiting, tmp_path)
    path = site.home.materials / "mill/mill1/5-corrected.csv"
    content, modified, read_sheets = path.read_bytes(), path.stat().st_mtime, file_import.read_sheets
    path.write_bytes(content[:3000])

    def finish_copying_meanwhile(file, *options):
        yield from read_sheets(file, *options)
        if file == path:
            site.drop("mill/mill1/5-corrected.csv", content, modified)

    with monkeypatch.context() as patch:
        patch.setattr(file_import, "read_sheets", finish_copying_meanwhile)
        assert "still being written" in site.build()["raw_mill1_daily"].notes[0]
    assert site.value("select count(*) from stg_mill1_daily where source_file like '%/5.csv'") == 199
    site.build()
    assert site.tables() == story.after
