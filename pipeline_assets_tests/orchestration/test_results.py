"""What the screens are given to show."""

import re
from urllib.parse import unquote

import dagster as dg
import pytest
import yaml

from pipeline_assets_tests.orchestration.deployment import HEADER, Deployment, materialized, open_shop, values
from pipeline_assets_tests.site import MILL, deliveries, delivery

FACT = "fct_daily_operations"


@pytest.fixture
def shop(site):
    open_shop(site)
    return Deployment(site, "shop")


def tables_of(deployment):
    keys = deployment.definitions.resolve_all_asset_keys()
    return [key for key in keys if key.path[-1] != "report"]


def test_materializations_carry_versions_and_column_lineage_and_a_rebuild_keeps_them(site, shop):
    def versions(**config):
        assert shop.run(config={"ops": {"shop": {"config": config}}}, asset_selection=tables_of(shop)).success
        return [shop.latest("fct_total").tags[f"dagster/{kind}_version"] for kind in ("code", "data")]

    code, data = versions()
    lineage = [values(shop.latest(table))["dagster/column_lineage"] for table in ("fct_total", "stg_sales")]
    assert [one.deps_by_column["amount"] for one in lineage] == [
        [dg.TableColumnDep(shop.key(table), "amount")] for table in ("stg_sales", "raw_sales")
    ]
    assert versions(rebuild=True) == [code, data] and values(shop.latest("stg_sales"))["days rebuilt"] == 1
    site.drop("shop/sales/b.csv", HEADER + "B,2025-03-02,1,0\n")
    assert [new == old for new, old in zip(versions(), (code, data), strict=True)] == [True, False]


def test_a_mistake_in_the_metrics_turns_a_run_red_and_the_tables_are_published(site, shop):
    site.write("businesses/shop/metrics.yml", "metrics: [")
    [failure] = shop.run(asset_selection=tables_of(shop)).get_step_failure_events()
    assert "metrics.yml" in failure.step_failure_data.error_display_string
    assert site.value("select amount from fct_total") == 5


def test_errors_are_counted_by_reason_and_all_listed(site, shop):
    bad = [f'R{n},2025-03-02,"x{n}; [a](b)",0\n' for n in range(28)] + ["K,2025-03-02,1,lots\n"]
    site.drop("shop/sales/b.csv", HEADER + "".join(bad))
    assert shop.run(asset_selection=tables_of(shop)).success
    shown = values(shop.check("err_sales", "no_open_errors"))
    assert [shown[label] for label in ("problems", "rejected", "kept with a bad value")] == [29, 28, 1]
    rejected, kept = shown["by reason"].splitlines()[2:]
    assert re.fullmatch(r"\| rejected \| amount.* \| 28 of 29 \| shop/sales/b.csv\\:2 \|", rejected)
    assert re.fullmatch(r"\| kept \| tip.* \| 1 of 29 \| .*", kept)
    # Each row names its line, and again in the command that fixes it.
    assert shown["offending rows"].count("b.csv") == 2 * 29 and "[a](b)" not in shown["offending rows"]


def test_a_check_that_is_executed_alone_looks_at_the_table_again(site, shop):
    checks = [("fct_total", "positive"), ("raw_sales", "files_readable"), ("stg_sales", "row_parity")]
    keys = {dg.AssetCheckKey(shop.key(table), name) for table, name in checks}
    alone = shop.definitions.resolve_job_def("refresh_shop").get_subset(
        asset_selection=set(), asset_check_selection=keys
    )
    assert "no warehouse yet" in shop.run(alone).failure_data_for_node("shop").error.message
    site.build()
    assert shop.run(alone).success and [shop.check(*check).passed for check in checks] == [True] * 3
    with site.connect(read_only=False) as writer:
        writer.execute("update fct_total set amount = -1")
    site.drop("shop/sales/b.csv", "other,columns\n1,2\n")
    run = shop.run(alone)
    assert [shop.check(*check).passed for check in checks] == [False, False, True]
    assert materialized(run) == set() and site.column("select source_file from raw_files") == ["shop/sales/a.csv"]


def test_a_question_is_answered_by_the_job_that_its_link_fills_in(site, shop):
    site.load("shop/sales", ("b.csv", HEADER + "".join(f"B{n},2025-03-02,1,0\n" for n in range(8))))
    site.drop("shop/sales/b-corrected.csv", HEADER + "".join(f"B{n},2025-03-02,1,0\n" for n in range(5)))
    assert not shop.run(asset_selection=tables_of(shop)).success
    [link] = re.findall(r"\[replace\]\((.*?)\)", values(shop.check("stg_sales", "no_open_questions"))["questions"])
    job, config = shop.definitions.resolve_job_def(link.split("/")[2]), unquote(link.partition("config=")[2])
    refused = shop.run(job, yaml.safe_load(config.replace("replace", "perhaps")))
    assert "perhaps is no answer" in refused.failure_data_for_node("answer_shop").error.message
    assert shop.run(job, yaml.safe_load(config)).success
    site.build()
    assert (site.held(), site.value("from fct_total")) == ([], 10)


@pytest.mark.long
def test_a_partition_shows_its_own_rows_and_a_failed_one_is_recorded_again(site):
    site.drop("mill/mill1/a.csv", MILL + delivery(1, 1, 111) + deliveries([1, 2], 2, 222) + delivery(1, 30, 333))
    mill = Deployment(site, "mill")
    tables = tables_of(mill)

    def shown(day):
        metadata = values(mill.latest("int_daily_operations", day))
        assert "dagster/row_count" not in metadata
        return metadata["dagster/partition_row_count"], set(re.findall(r"\b(111|222|333)\b", metadata["preview"]))

    assert mill.run(asset_selection=[mill.key("dim_farmers")]).success and site.rows("from dim_farmers") == []
    days = {"dagster/asset_partition_range_start": "2025-03-01", "dagster/asset_partition_range_end": "2025-03-02"}
    assert mill.run(asset_selection=tables, tags=days).success
    assert [shown("2025-03-01"), shown("2025-03-02")] == [(1, {"111"}), (2, {"222"})]
    assert site.value(f"select count(*) from {FACT}") == 2

    site.write("pipeline.toml", "[running]\nwait_seconds = 0\n")
    with site.connect(read_only=False):
        assert not mill.run(asset_selection=tables, partition_key="2025-03-01").success
    run = mill.run(asset_selection=tables)
    events = [event for event in run.get_asset_materialization_events() if event.asset_key == mill.key(FACT)]
    assert [event.partition for event in events] == ["2025-03-01", "2025-03-30", None]
    assert shown("2025-03-30") == (1, {"333"}) and values(mill.latest(FACT))["dagster/row_count"] == 3
