import ast

import dagster as dg
import pytest

from pipeline_assets.engine.graph import graph_of
from pipeline_assets.errors import UsageError
from pipeline_assets.orchestration import build_definitions
from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets.orchestration.inspection.outline import outline_of
from pipeline_assets_tests.orchestration.deployment import HEADER, Deployment, materialized, open_shop
from pipeline_assets_tests.site import MILL, REPOSITORY, delivery

TOTAL = dg.AssetKey(["shop", "fct_total"])


def groups(definitions):
    return {spec.group_name for spec in definitions.resolve_all_asset_specs()}


@pytest.mark.long
def test_every_table_is_an_asset_with_its_schema_code_lineage_and_checks(samples):
    graph = build_definitions(samples.root).resolve_asset_graph()
    for samples.business in ("mill", "wind", "textile", "honey"):
        steps = graph_of(samples.context())
        for table in samples.column("select table_name from information_schema.tables where table_schema = 'main'"):
            asset = graph.get(dg.AssetKey([samples.business, table]))
            columns = [column.name for column in asset.metadata["dagster/column_schema"].columns]
            assert columns == [row[0] for row in samples.rows(f"describe {table}")]
            assert asset.group_name == samples.business and asset.description
            assert {key.name for key in asset.check_keys} == {check.name for check in steps[table].checks}
            assert asset.code_version and {"sql", "python"} & asset.metadata.keys()
            assert asset.parent_keys or table.startswith("raw_")

    def asset(key):
        return graph.get(dg.AssetKey(key.split("/")))

    assert "both_mills" in asset("mill/int_daily_operations").metadata["sql"].value
    assert asset("wind/raw_scada").metadata["python"].value.startswith('```python\nFeed(\n    "scada"')
    assert "def compute" in asset("wind/int_upgrade_measurements").metadata["python"].value
    assert {key.path[1] for key in asset("wind/stg_scada").parent_keys} == {"raw_scada", "stg_turbines"}
    assert sum(node.is_partitioned for node in graph.asset_nodes) == 4
    days = asset("mill/fct_daily_operations").partitions_def.get_partition_keys()
    assert (days[0], len(days)) == ("2025-01-06", 14)
    policies = (asset(key).freshness_policy for key in ("mill/fct_daily_operations", "honey/fct_harvests"))
    assert [policy.warn_window.days for policy in policies] == [2, 120]


def test_a_home_shows_the_businesses_that_it_uses_and_knows_when_that_changes(site):
    assert groups(build_definitions(site.root)) == set()
    open_shop(site)
    assert groups(build_definitions(site.root)) == {"shop"}
    shown = outline_of(site.home)

    def is_reloaded():
        nonlocal shown
        if is_due := (outline := outline_of(site.home)).supersedes(shown):
            shown = outline
        return is_due

    site.drop("mill/mill1/a.csv", MILL + delivery(1, 1))
    assert is_reloaded() and shown.days == {"mill": None, "shop": None}
    site.build("mill")
    assert is_reloaded() and str(shown.days["mill"].last) == "2025-03-01"
    site.drop("mill/mill1/b.csv", MILL + delivery(1, 2))
    assert not is_reloaded()
    site.write("businesses/shop/fct_total.sql", "select 1 as amount")
    assert is_reloaded() and not is_reloaded()


def test_their_asset_and_check_follow_ours_and_are_held_back_when_ours_fail(site):
    open_shop(site)
    seen = []

    @dg.asset(deps=[TOTAL], required_resource_keys={"shop_warehouse"})
    def invoice(context):
        with context.resources.shop_warehouse.get_connection() as connection:
            seen.append(connection.execute("from fct_total").fetchone()[0])

    @dg.asset_check(asset=TOTAL)
    def their_check():
        seen.append("checked")
        return dg.AssetCheckResult(passed=True)

    theirs = dg.Definitions([invoice], asset_checks=[their_check], jobs=[dg.define_asset_job("all")])
    deployment = Deployment(site, "shop", theirs)
    job = deployment.definitions.resolve_job_def("all")
    assert deployment.definitions.executor is None and job.executor_def is dg.multi_or_in_process_executor
    assert deployment.run(job).success and set(seen) == {5, "checked"}
    site.drop("shop/sales/b.csv", HEADER + "B,2025-03-02,-50,0\n")
    run = deployment.run(job)
    assert (run.success, materialized(run), len(seen)) == (False, set(), 2)
    assert not deployment.check("fct_total", "positive").passed


def test_a_component_gives_the_same_definitions_from_yaml(site, tmp_path, monkeypatch):
    open_shop(site)
    (folder := tmp_path / "their_project" / "defs" / "shop").mkdir(parents=True)
    (folder / "defs.yaml").write_text(
        "type: pipeline_assets.orchestration.PipelineComponent\nattributes:\n  home: home\n"
    )
    (folder.parent / "__init__.py").touch()
    (tmp_path / "pyproject.toml").write_text(
        '[tool.dg]\ndirectory_type = "project"\n[tool.dg.project]\nroot_module = "their_project"\n'
    )
    monkeypatch.syspath_prepend(tmp_path)
    definitions = dg.load_from_defs_folder(path_within_project=folder)
    assert groups(definitions) == {"shop"} and definitions.resolve_sensor_def("shop_files")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("storage:\n  postgres:\n    postgres_url: postgresql://127.0.0.1/x\n", "pip install dagster-postgres"),
        ("nux: [", "In "),
    ],
)
def test_a_mistake_in_dagster_s_settings_is_a_sentence(site, settings, advice):
    site.write(".dagster/dagster.yaml", settings)
    with pytest.raises(UsageError, match=advice):
        open_instance(site.home.dagster)


def test_nothing_private_is_imported_from_dagster():
    trees = (ast.parse(file.read_bytes()) for file in REPOSITORY.glob("pipeline_assets/orchestration/*.py"))
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    names = [f"{getattr(node, 'module', '')}.{alias.name}" for node in imports for alias in node.names]
    assert ".dagster" in names and [name for name in names if "dagster" in name and "._" in name] == []


def test_storage_that_a_script_has_set_up_is_kept_with_its_runs(site):
    site.home.dagster.mkdir()
    dg.DagsterInstance.from_config(str(site.home.dagster)).dispose()
    with open_instance(site.home.dagster) as instance:
        dg.materialize([dg.asset(name="own")(lambda: 1)], instance=instance)
    (site.home.dagster / "dagster.yaml").unlink()
    with open_instance(site.home.dagster) as instance:
        assert len(instance.get_runs()) == 1
