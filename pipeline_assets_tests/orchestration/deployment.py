"""A home's real definitions on a Dagster instance in memory, with the daemon's part played by hand."""

import dagster as dg

from pipeline_assets.orchestration import build_definitions

SALES = """Feed("sales", "Sales.", key=["no"], day="date", arrives="irregularly",
    columns=[Code("no", required=True), Day("date", required=True), Exact("amount", required=True), Whole("tip")])"""
POSITIVE = 'Check("positive", "The total is above 0.", "from fct_total where amount <= 0")'
TOTAL = "select sum(amount) as amount from stg_sales"
HEADER = "no,date,amount,tip\n"


def open_shop(site, settings=""):
    site.declare(SALES, f'Table("fct_total", "The total.", checks=[{POSITIVE}])', fct_total=TOTAL)
    site.write("pipeline.toml", f"[running]\nquiet_seconds = 0\n{settings}")
    site.drop("shop/sales/a.csv", HEADER + "A,2025-03-01,5,0\n")


class Deployment:
    def __init__(self, site, business, *others):
        self.site, site.business = site, business
        self.definitions = dg.Definitions.merge(build_definitions(site.root, [business]), *others)
        self.instance, self.cursor, self.runs = dg.DagsterInstance.ephemeral(), None, []

    def key(self, table):
        return dg.AssetKey([self.site.business, table])

    def run(self, job=None, config=None, **options):
        job = job or self.definitions.resolve_job_def(f"refresh_{self.site.business}")
        config = (config or {}) | {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
        self.runs.append(job.execute_in_process(config, self.instance, raise_on_error=False, **options))
        return self.runs[-1]

    def tick(self):
        """Evaluates the sensor, and carries out its run. Gives that run's status, or why there was none."""
        repository = self.definitions.get_repository_def()
        context = dg.build_sensor_context(self.instance, self.cursor, repository_def=repository)
        result = repository.get_sensor_def(f"{self.site.business}_files").evaluate_tick(context)
        self.cursor = result.cursor
        for request in result.run_requests:
            run = self.run(config=request.run_config, asset_selection=request.asset_selection, tags=request.tags)
            return "succeeded" if run.success else "failed"
        return result.skip_message

    def latest(self, table, day=None):
        wanted = dg.AssetRecordsFilter(self.key(table), asset_partitions=day and [day])
        return self.instance.fetch_materializations(wanted, limit=1).records[0].asset_materialization

    def check(self, table, name):
        key = dg.AssetCheckKey(self.key(table), name)
        return self.instance.get_latest_asset_check_evaluation_record(key).evaluation


def values(event):
    return {label: entry.value for label, entry in event.metadata.items()}


def materialized(run):
    return {event.asset_key.path[-1] for event in run.get_asset_materialization_events()}
