"""Times each feature through the interfaces that users call, small and large. Needs Linux or macOS.

python -m benchmarks [SCENARIO]... [--seed 7] [--years 10] [--scale 1]
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

from benchmarks import decisions, shops
from benchmarks.app import time_app
from benchmarks.data import FIRST_DAY, Writer, days
from benchmarks.pages import pages
from benchmarks.sources import time_sources
from benchmarks.statements import statements

TURBINES = 340
LOAD_SHOP = "pipeline run shop --no-reports"
LOAD_WIND = "pipeline run wind --no-reports"


class Bench:
    def __init__(self, home: Path, seed: int, years: int, scale: float) -> None:
        self.home, self.seed, self.years, self.scale = home, seed, years, scale

    def write(self, files: Callable[..., None], *arguments: object) -> None:
        """In another process, since a command's peak memory starts at its parent's."""
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write, files, self.home, self.seed, *arguments).result()

    def time(self, label: str, command: str) -> None:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PIPELINE_HOME": str(self.home), "PATH": path, "DAGSTER_DISABLE_TELEMETRY": "1"}
        os.sync()
        with tempfile.TemporaryFile("w+") as log:
            started = time.perf_counter()
            process = subprocess.Popen(shlex.split(command), cwd=self.home, env=environment, stdout=log, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if process.returncode:
                log.seek(0)
                sys.exit(f"{log.read()[-3000:]}\n{command} failed")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"{label:<58}{seconds:>8.2f} s{megabytes:>7.0f} MB", flush=True)


def _write(files: Callable[..., None], home: Path, seed: int, *arguments: object) -> None:
    files(Writer(home, seed), *arguments)


def _fleet(writer: Writer, dates: list[date], european: bool = False) -> None:
    writer.fleet(TURBINES, 365)
    for day in dates:
        writer.readings(TURBINES, day, european)


def _joined(writer: Writer, name: str, dates: list[date]) -> None:
    writer.fleet(TURBINES, 365)
    with (writer.materials / name).open("wb") as whole:
        for day in dates:
            part = writer.readings(TURBINES, day)
            whole.write(part.read_bytes().split(b"\n", 1)[1] if whole.tell() else part.read_bytes())
            part.unlink()


def _mills(writer: Writer, dates: list[date]) -> None:
    for day in dates:
        writer.mills(day)


def _batches(writer: Writer, dates: list[date]) -> None:
    for day in dates:
        writer.batches(day)


def samples(bench: Bench) -> None:
    bench.time("init --sample", "pipeline init --sample")
    bench.time("samples: all four from nothing, with reports", "pipeline run")
    bench.time("samples: nothing new", "pipeline run")
    bench.time("samples: --help", "pipeline --help")
    bench.time("samples: status", "pipeline status")
    bench.time("samples: query", "pipeline query wind 'from fct_farm_metrics'")
    bench.time("samples: metrics, a new question", "pipeline metrics wind availability --by turbine_id --by week")
    bench.time("samples: model tests", "pipeline test wind")
    materialize = "dagster asset materialize -m pipeline_assets.definitions --select group:mill --partition 2025-01-08"
    bench.time("samples: dagster asset materialize, one mill day", materialize)


def wind(bench: Bench) -> None:
    bench.write(_fleet, days(365))
    bench.time("wind: a year of daily files", LOAD_WIND)
    bench.time("wind: its report and upgrade analysis", "pipeline run wind")
    bench.write(_fleet, days(1, FIRST_DAY + timedelta(365)))
    bench.time("wind: one new day, as a dry run", f"{LOAD_WIND} --dry-run")
    bench.time("wind: one new day", LOAD_WIND)
    bench.time("wind: diff", "pipeline diff wind")
    bench.time("wind: the report again", "pipeline run wind")
    bench.time("wind: status", "pipeline status wind")
    bench.time("wind: query", "pipeline query wind 'select count(*), avg(power_output_kw) from stg_scada'")
    bench.time("wind: metrics, a new question", "pipeline metrics wind capacity_factor --by turbine_id --by week")
    bench.time("wind: trace a sample", "pipeline trace wind fct_turbine_performance --sample 3")
    one_day = "turbine_id = 'W100' and reading_date = '2024-06-01'"
    bench.time("wind: trace a turbine's day", f'pipeline trace wind fct_turbine_daily --where "{one_day}"')


def shapes(bench: Bench) -> None:
    (bench.home / "materials/wind/scada").mkdir(parents=True)
    bench.write(_joined, "million.csv", days(21))
    bench.time("profile: a million rows", "pipeline profile materials/million.csv")
    bench.write(_joined, "wind/scada/year.csv", days(365))
    bench.time("wind: the year as one file", LOAD_WIND)


def european(bench: Bench) -> None:
    bench.write(_fleet, days(365), True)
    bench.time("wind: the year with ; decimal commas and day-first dates", LOAD_WIND)


def mills(bench: Bench) -> None:
    first = date(2023, 1, 1)
    (bench.home / "pipeline.toml").write_text(f"[mill]\nfirst_day = {first}\n")
    bench.write(_mills, days(1, first))
    bench.time("mill: one day, on an empty warehouse", "pipeline run mill --no-reports")
    bench.write(_mills, days(1099, first + timedelta(1)))
    bench.time("mill: three years, 2,200 files", "pipeline run mill --no-reports")
    bench.write(_mills, days(1, first + timedelta(1100)))
    bench.time("mill: one more day", "pipeline run mill --no-reports")


def textile(bench: Bench) -> None:
    bench.write(_batches, days(427))
    bench.time("textile: fourteen months, 380,000 batches", "pipeline run textile --no-reports")
    bench.time("textile: its report and quality drivers", "pipeline run textile")


def honey(bench: Bench) -> None:
    bench.write(Writer.workbook, 100_000)
    bench.time("honey: a 100,000-row xlsx", "pipeline run honey --no-reports")


def _shop(bench: Bench, kind: str, dates: list[date]) -> None:
    rows = round(13_700 * bench.scale)
    bench.write(shops.declare, kind)
    bench.write(shops.sales, kind, dates[:-1], rows)
    bench.time(f"shop, {kind}: a year, {365 * rows:,} sales", LOAD_SHOP)
    bench.write(shops.sales, kind, dates[-1:], rows)
    bench.time(f"shop, {kind}: one more file", LOAD_SHOP)


def keyed(bench: Bench) -> None:
    _shop(bench, "keyed", days(366))
    bench.time("shop, keyed: its report", "pipeline run shop")
    bench.time("shop, keyed: erase a value", "pipeline erase shop --value R240601-000007 --yes")


def keyless(bench: Bench) -> None:
    _shop(bench, "keyless", days(366))


def periods(bench: Bench) -> None:
    _shop(bench, "by period", days(372)[::7])


def snapshots(bench: Bench) -> None:
    rows = round(50_000 * bench.scale)
    bench.write(shops.declare, "snapshots")
    bench.write(shops.snapshots, days(365), rows)
    bench.time(f"list: 365 snapshots of {rows:,} rows, with history", LOAD_SHOP)
    bench.write(shops.snapshots, days(366)[-1:], rows)
    bench.time("list: one more snapshot", LOAD_SHOP)


def exports(bench: Bench) -> None:
    orders, rows = round(100_000 * bench.scale), round(2_000 * bench.scale)
    bench.write(shops.orders, orders)
    bench.time(f"new: {orders:,} nested JSON orders", "pipeline new store --from orders.jsonl --key id")
    bench.time("store: load them", "pipeline run store --no-reports")
    bench.write(shops.wide, rows)
    bench.time(f"new: {rows:,} rows of 2,000 columns", "pipeline new plant --from wide.csv")
    bench.time("plant: load them", "pipeline run plant --no-reports")


def proof(bench: Bench) -> None:
    for claim in ("none", "total", "balance"):
        shutil.rmtree(bench.home / "warehouse", ignore_errors=True)
        bench.write(shops.statement, round(1_000_000 * bench.scale), claim)
        bench.time(f"shop: a million lines, with a claim of {claim}", LOAD_SHOP)


def fixes(bench: Bench) -> None:
    rows = round(1_000_000 * bench.scale / 365)
    for kind in ("keyed", "keyless"):
        shutil.rmtree(bench.home)
        bench.home.mkdir()
        bench.write(shops.declare, kind)
        bench.write(shops.sales, kind, days(365), rows)
        bench.time(f"shop, {kind}: a million sales", LOAD_SHOP)
        shutil.rmtree(bench.home / "warehouse")
        bench.write(decisions.fixes, 5_000)
        bench.time(f"shop, {kind}: the same with 5,000 fixes", LOAD_SHOP)
        last = max((bench.home / "materials/shop/sales").glob("*.csv"))
        bench.time(f"shop, {kind}: make one more", f"pipeline fix shop/sales/{last.name}:{rows} amount=2")
        bench.time(f"shop, {kind}: its run", LOAD_SHOP)
    bench.write(decisions.beekeepers, round(20_000 * bench.scale))
    bench.time("honey: load 20,000 names", "pipeline run honey --no-reports")
    bench.time("honey: suggest aliases", "pipeline alias honey -o pairs.csv")


def sources(bench: Bench) -> None:
    time_sources(bench.home, round(5_000 * bench.scale), bench.time)


def app(bench: Bench) -> None:
    bench.write(_mills, dates := days(730))
    bench.time("mill: two years, with its page", "pipeline run mill")
    time_app(bench.home, dates[-1] + timedelta(1))


def decade(bench: Bench) -> None:
    count = 365 * bench.years
    bench.write(_fleet, days(count, FIRST_DAY - timedelta(count)))
    bench.time(f"wind: {bench.years} years of daily files", LOAD_WIND)
    bench.write(_fleet, days(1))
    bench.time(f"wind: one new day after {bench.years} years", LOAD_WIND)


def main() -> None:
    shipped, own = (
        (samples, wind, shapes, european, mills, textile, honey),
        (keyed, keyless, periods, snapshots, exports, pages, proof, fixes, app, statements, sources),
    )
    usual = {scenario.__name__: scenario for scenario in (*shipped, *own)}
    scenarios = usual | {"decade": decade}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="SCENARIO", help=f"of {', '.join(scenarios)}; default: all but decade"
    )
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--years", type=int, default=10, help="for decade, which needs 1.5 GB of disk for each")
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of rows, for the shops")
    options = parser.parse_args()
    for name in options.names or usual:
        with tempfile.TemporaryDirectory() as home:
            scenarios[name](Bench(Path(home), options.seed, options.years, options.scale))


if __name__ == "__main__":
    main()
