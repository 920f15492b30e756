import os
import time

import dagster as dg
import pytest

from pipeline_assets.orchestration.definitions import definitions_of
from pipeline_assets.orchestration.instance import open_instance
from pipeline_assets_tests.site import MILL, Site, delivery

MATERIALIZE = ["dagster", "asset", "materialize", "-m", "pipeline_assets.definitions", "--select"]
FACT = dg.AssetKey(["mill", "fct_daily_operations"])


def test_every_table_is_an_asset_with_its_schema_sql_lineage_and_checks(samples):
    graph = definitions_of(samples.home).resolve_asset_graph()
    for samples.business in ("mill", "wind", "textile", "honey"):
        for table in samples.column("select table_name from information_schema.tables where table_schema = 'main'"):
            asset = graph.get(dg.AssetKey([samples.business, table]))
            columns = [column.name for column in asset.metadata["dagster/column_schema"].columns]
            assert columns == [row[0] for row in samples.rows(f"describe {table}")]
            assert asset.group_name == samples.business and asset.description and asset.check_keys
            assert asset.parent_keys or table.startswith("raw_")
    assert "both_mills" in graph.get(dg.AssetKey(["mill", "int_daily_operations"])).metadata["sql"].value
    assert {key.path[1] for key in graph.get(dg.AssetKey(["wind", "stg_scada"])).parent_keys} == {
        "raw_scada",
        "stg_turbines",
    }
    assert sum(node.is_partitioned for node in graph.asset_nodes) == 4
    patience = [
        graph.get(dg.AssetKey(key)).freshness_policy.warn_window.days for key in (FACT.path, ["honey", "fct_harvests"])
    ]
    assert patience == [2, 120]


def test_dagster_s_command_gives_the_same_tables_and_takes_any_asset_alone(site, tmp_path):
    other = Site(tmp_path / "other")
    for home in (site, other):
        home.drop("mill/mill1/a.csv", MILL + delivery(1, 1) + delivery(1, 3) + delivery(2, 3, "x"), modified=1.7e9)
    other.build("mill")
    site.business = "mill"
    site.call(*MATERIALIZE, "mill/dim_farmers")
    assert site.rows("from dim_farmers") == []
    site.call(*MATERIALIZE, "group:mill", "--partition-range", "2025-03-01...2025-03-03")
    assert site.tables() == other.tables()


def test_pipeline_run_is_one_dagster_run_with_just_the_changed_days(site):
    site.drop("mill/mill1/a.csv", MILL + delivery(1, 1) + delivery(1, 30) + delivery(2, 30, "x"))
    said = site.call("pipeline", "run", "--no-reports") + site.call("pipeline", "run", "--no-reports")
    assert "nothing new" in said and "DEBUG" not in said
    instance = open_instance(site.home.dagster)
    [run] = instance.get_runs()
    assert run.is_success and instance.get_materialized_partitions(FACT) == {"2025-03-01", "2025-03-30"}
    metadata = instance.get_latest_materialization_event(FACT).asset_materialization.metadata
    assert metadata["dagster/row_count"].value == 2 and "paddy" in metadata["preview"].value
    check = instance.get_latest_asset_check_evaluation_record(
        dg.AssetCheckKey(dg.AssetKey(["mill", "err_mill1_daily"]), "no_open_errors")
    )
    assert not check.evaluation.passed and "a.csv" in check.evaluation.metadata["offending rows"].value


@pytest.fixture
def ticks(site):
    """Evaluates the mill's sensor or schedule, and carries out the runs that it asks for."""
    site.write("pipeline.toml", "[running]\nquiet_seconds = 1.5\n[mill]\nschedule_hour = 4\n")
    definitions, instance = definitions_of(site.home), dg.DagsterInstance.ephemeral()
    site.business = "mill"

    def tick(automation):
        repository = definitions.get_repository_def()
        if automation == "sensor":
            result = repository.get_sensor_def("mill_files").evaluate_tick(
                dg.build_sensor_context(instance, repository_def=repository)
            )
        else:
            schedule = repository.get_schedule_def("mill_daily")
            assert (schedule.cron_schedule, schedule.execution_timezone) == ("0 4 * * *", "Asia/Yangon")
            result = schedule.evaluate_tick(dg.build_schedule_context(instance, repository_def=repository))
        for request in result.run_requests:
            job = definitions.resolve_job_def("refresh_mill")
            job.execute_in_process(
                request.run_config, instance, asset_selection=request.asset_selection, tags=request.tags
            )
        return result.skip_message

    return tick


@pytest.mark.parametrize("automation", ["sensor", "schedule"])
def test_automation_waits_for_a_copy_then_takes_every_stale_day_and_then_rests(site, ticks, automation):
    assert ticks(automation) == "There are no files."
    for name, kg in (("a.csv", 1), ("a-corrected.csv", 2)):
        path = site.drop(f"mill/mill1/{name}", MILL + delivery(1, 1, kg) + delivery(1, 28, kg))
        os.utime(path)
        assert "being copied" in ticks(automation)
        time.sleep(1.6)
        assert ticks(automation) is None
        assert site.column("select paddy_weight_kg from fct_daily_operations") == [kg, kg]
    assert ticks(automation) == "Nothing is stale."
