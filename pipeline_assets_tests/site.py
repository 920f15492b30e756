"""A home to test in, and the lines that its files are made of."""

import os
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path

import duckdb
import polars as pl
from typer.testing import CliRunner

from pipeline_assets import Books
from pipeline_assets.cli.main import app
from pipeline_assets.engine.build import build
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.engine.plan import stale_steps, steps_to_build
from pipeline_assets.engine.project import Project
from pipeline_assets.home import Home
from pipeline_assets.storage.snapshots import published_state

REPOSITORY = Path(__file__).parents[1]
BIN = Path(sys.executable).parent

MILL = "record_id,farmer_name,paddy_weight_kg,moisture_pct,grade,price_mmk,mill_date,intake_time\n"
HONEY = "beekeeper_name,collection_date,weight_kg,quality_grade,price_paid_mzn\n"
SCADA = "turbine_id,timestamp,power_output_kw,wind_speed_ms\n"
CHANGES = "turbine_id,change_date,component_type,old_value,new_value,technician_name\n"
STOPS = "turbine_id,start_time,end_time,maintenance_type,technician_name,notes\n"
REGISTER = (
    "turbine_id,manufacturer_serial,farm_id,rated_power_kw,status,commissioned_on,gearbox_model,blade_model\n"
    "T1,,DK-01,2000,operational,2020-01-01,GB-1,LM 40\n"
    "T2,SN-2,DE-01,2000,operational,2020-01-01,GB-1,LM 40\n"
)
BATCHES = (
    "batch_id,line_number,fabric_type,dye_formula,temperature,humidity,chemical_concentration,"
    "color_match_score,pass_fail,operator_id,timestamp\n"
)


def delivery(number, day=1, kg=1000, farmer=None):
    """Mill 1's line for a day of March 2025. The farmer, who is the record's number unless given, sets the time."""
    farmer = farmer or number
    date = f"2025-03-{day:02}"
    return f"{number},Farmer {farmer},{kg},15,A,5000,{date},{date}T{7 + farmer // 60:02}:{farmer % 60:02}\n"


def deliveries(numbers, day=1, kg=1000):
    return "".join(delivery(number, day, kg) for number in numbers)


def hourly(turbine, day, kw=1000):
    return "".join(f"{turbine},{day}T{hour:02}:00:00Z,{kw},9\n" for hour in range(24))


def batch(
    number, line=2, fabric="polyester", temperature=80, score=1.0, verdict="pass", at="2025-01-15T08:00", operator=1
):
    return (
        f"L{line}-20250115-{number:03},{line},{fabric},PMS-1,{temperature},60,4,{score},{verdict},OP-{operator},{at}\n"
    )


class Site:
    commands = BIN

    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root, self.home, self.business = root, Home(root), None
        self.clock = time.time() - 100_000

    @property
    def environment(self):
        return os.environ | {
            "PIPELINE_HOME": str(self.root),
            "PATH": f"{self.commands}{os.pathsep}{os.environ['PATH']}",
        }

    def drop(self, name, content, modified=None):
        """Saves a file in materials/, later than the last unless its time is given."""
        self.clock += 100
        path = self.write(f"materials/{name}", content)
        os.utime(path, (modified or self.clock,) * 2)
        return path

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def context(self, business=None):
        self.business = business or self.business
        return Project(self.home).context(self.business)

    def stale(self, business=None, reports=False):
        context = self.context(business)
        with published_state(context, print) as warehouse:
            return stale_steps(warehouse, context, graph_of(context), reports)

    def attempt(self, business=None, reports=False, days=None, rebuild=False):
        """Builds what is stale, and gives each step's outcome."""
        context = self.context(business)
        with published_state(context, print) as warehouse:
            steps = steps_to_build(warehouse, context, reports, rebuild, ())
        result = build(context, Request(steps, days, rebuild=rebuild))
        return {outcome.name: outcome for outcome in [*result.built, *result.failures]}

    @property
    def books(self):
        return Books(self.root, self.business)

    def build(self, business=None, reports=False, rebuild=False):
        """The same, for a run that must succeed with every row accounted for."""
        outcomes = self.attempt(business, reports, rebuild=rebuild)
        assert [outcome.failure for outcome in outcomes.values() if outcome.failure] == []
        assert self.messages("spot_check") == []
        for feed in (feed.suffix for feed in self.context().business.feeds):
            assert self.value(f"""select (select coalesce(sum(rows_read), 0) from raw_files where feed = '{feed}')
                = (select count(*) from stg_{feed}) + (select count(*) from err_{feed} where not kept)
                + (select count(*) from old_{feed})""")
        return outcomes

    def load(self, folder, *files):
        """Drops each (name, content) in a feed's folder, and builds after each."""
        for name, content in files:
            self.drop(f"{folder}/{name}", content)
            outcomes = self.build(folder.split("/")[0])
        return outcomes

    def held(self):
        return self.column("select source_file from raw_files where status = 'held' order by source_file, version")

    def answer(self, answer, *options):
        """Gives this answer about the one file that is held, and builds."""
        [file] = self.held()
        self.ask("decide", file, answer, *options)
        return self.build()

    def holding(self, *texts):
        """Our files that have any of the texts in their bytes or, being tables, in their rows."""
        found = []
        for path in (path for path in self.root.rglob("*") if path.is_file()):
            content = b"" if path.is_relative_to(self.home.materials) else path.read_bytes()
            if content.startswith(b"PAR1"):
                content += pl.read_parquet(content).write_ndjson().encode()
            elif content[8:12] == b"DUCK":
                with duckdb.connect(path, read_only=True) as database:
                    for table in database.execute("select schema_name, table_name from duckdb_tables()").fetchall():
                        content += repr(database.execute('from "{}"."{}"'.format(*table)).fetchall()).encode()
            if any(text.lower().encode() in content.lower() for text in texts):
                found.append(str(path.relative_to(self.root)))
        return found

    def declare(self, feeds, tables="", **sql):
        """Writes the business `shop`."""
        self.business, business = "shop", f'business = Business("Shop", feeds=[{feeds}], tables=[{tables}])'
        self.write("businesses/shop/business.py", f"from pipeline_assets.api import *\n\n{business}\n")
        for table, select in sql.items():
            self.write(f"businesses/shop/{table}.sql", select)

    def messages(self, check="%"):
        return self.column(
            f"select unnest(messages) from state.checks where name like '{check}' order by \"table\", name"
        )

    def ask(self, *arguments):
        """The output of a command that is run in this process. A user's mistake is raised."""
        result = CliRunner().invoke(app, arguments, env={"PIPELINE_HOME": str(self.root)}, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def call(self, *command, status=0, **options):
        done = subprocess.run(
            command, env=self.environment, cwd=self.root, capture_output=True, encoding="utf-8", timeout=280, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr, done.stderr
        return done.stdout + done.stderr

    def call_here(self, *command, status=0):
        """Like `call`, but `pipeline` runs in this process."""
        if command[0] != "pipeline":
            return self.call(*command, status=status)
        with chdir(self.root):
            result = CliRunner().invoke(app, command[1:], env={"PIPELINE_HOME": str(self.root)}, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(command, env=self.environment, cwd=self.root, start_new_session=True, **pipes)

    def connect(self, read_only=True):
        return duckdb.connect(self.home.database(self.business), read_only=read_only)

    def rows(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchall()

    def column(self, sql):
        return [row[0] for row in self.rows(sql)]

    def value(self, sql):
        [value] = self.column(sql)
        return value

    def tables(self):
        """All that users can read, but for when it was loaded."""
        names = self.column("select table_name from information_schema.tables where table_schema = 'main'")
        queries = {name: f"from {name}" for name in names} | {
            "raw_files": "select * exclude (loaded_at) from raw_files"
        }
        with self.connect() as connection:
            return {name: sorted(connection.execute(sql).fetchall(), key=repr) for name, sql in queries.items()}
