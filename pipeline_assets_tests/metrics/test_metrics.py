import json
import sys

import pytest

from pipeline_assets.errors import UsageError


def metrics(samples, *arguments):
    samples.business = arguments[0]
    return json.loads(samples.ask("metrics", *arguments, "--format", "json"))


def test_a_ratio_is_recomputed_at_its_grain_within_the_filters(samples):
    filters = "--where", "line_number=1", "--where", "line_number=3", "--from", "2025-02-01", "--to", "2025-02-10"
    [row] = metrics(samples, "textile", "redye_rate", "--by", "month", *filters)
    expected = """select sum(failed_count) / sum(batch_count) from fct_daily_quality
        where line_number <> 2 and production_date between '2025-02-01' and '2025-02-10'"""
    assert row == {"month": "2025-02-01", "redye_rate": pytest.approx(samples.value(expected))}


def test_the_command_and_the_table_share_one_definition(samples):
    rows = metrics(samples, "wind", "availability", "capacity_factor", "--by", "farm_id")
    assert [tuple(row.values()) for row in rows] == samples.rows(
        "select farm_id, availability, capacity_factor from fct_farm_metrics order by 1"
    )


def test_farmers_are_matched_by_name_and_a_value_stays_a_value(samples):
    [row] = metrics(
        samples,
        "mill",
        "paid_mmk",
        "--by",
        "farmer_name",
        "--where",
        "farmer_name=u  aung",
        "--where",
        "farmer_name={{ x' $last",
    )
    assert row["paid_mmk"] == samples.value(
        "select delivery_paid_mmk + advance_paid_mmk from dim_farmers where farmer_name = 'U Aung'"
    )


def test_alone_it_lists_metrics_and_dimensions(samples):
    assert all(word in samples.ask("metrics", "honey") for word in ("paid_mzn", "collection_point", "week"))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["energy"], "energy_kwh"),
        (["energy_kwh", "--by", "farm"], "farm_id"),
        (["energy_kwh", "--where", "year=2024"], "--from"),
        (["energy_kwh", "--from", "2024-02-01", "--to", "2024-01-01"], "after the last"),
    ],
)
def test_a_wrong_question_is_told_what_to_ask(samples, arguments, said):
    with pytest.raises(UsageError, match=said):
        samples.ask("metrics", "wind", *arguments)


def test_a_question_seen_before_does_not_load_metricflow(samples):
    metrics(samples, "wind", "energy_kwh")
    said = samples.call(sys.executable, "-X", "importtime", "-m", "pipeline_assets", "metrics", "wind", "energy_kwh")
    assert "energy_kwh" in said and "metricflow" not in said
