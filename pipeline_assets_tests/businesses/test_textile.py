import io

import pytest
import xlsxwriter
from pytest import approx

from pipeline_assets_tests.site import BATCHES, batch


def test_units_agree_in_staging_and_scales_after_it(site):
    lines = batch(1, line=1, temperature=284, score=1.99) + batch(2, score=4, verdict="PASS")
    site.load("textile/batches", ("a.csv", BATCHES + lines + batch(3, fabric="Cotton Blend", score=95, verdict="fail")))
    assert site.rows("select temperature, color_match_score from stg_batch_data order by batch_id") == [
        (140, 1.99),
        (80, 4),
        (80, 95),
    ]
    assert site.rows("select is_pass, normalized_score from int_batch_quality order by batch_id") == [
        (True, approx(95.025)),
        (False, 47.5),
        (False, 95),
    ]
    assert "in 1 batch, first on line 3" in site.messages("verdicts_agree")[0]


def test_a_batch_must_agree_with_its_id(site):
    lines = [
        batch(1).replace("L2", "L3"),
        batch(2).replace("0115", "0231"),
        batch(3, at="2025-01-17"),
        batch(4, score=21),
    ]
    site.load("textile/batches", ("a.csv", BATCHES + "".join(lines) + batch(5, at="2025-01-16T02:00")))
    reasons = site.column("select reason from err_batch_data where not kept order by source_line")
    assert [reason.split()[0] for reason in reasons] == ["batch_id", "batch_id", "timestamp", "color_match_score"]
    assert site.value("select day(production_date) from fct_daily_quality") == 15


def test_an_operator_is_judged_on_the_last_30_batches_in_the_order_of_their_ids(site):
    site.load(
        "textile/batches", ("a.csv", BATCHES + "".join(batch(n, score=3 if n <= 13 else 1) for n in range(40, 0, -1)))
    )
    assert site.rows("select batch_count, pass_rate from int_operator_performance") == [(30, 0.9)]


def test_drivers_say_when_data_is_too_little_or_two_factors_are_one(site):
    site.drop("textile/batches/a.csv", BATCHES + batch(1))
    site.build("textile", reports=True)
    assert set(site.column("select verdict from fct_quality_drivers")) == {"insufficient data"}

    lines = (
        batch(n, line=2 + n % 2, operator=n % 2, temperature=70 + n % 23, score=1 + 2 * (n % 5 == 0))
        for n in range(900)
    )
    site.drop("textile/batches/b.csv", BATCHES + "".join(lines))
    site.build(reports=True)
    assert site.column("select factor from fct_quality_drivers where odds_ratio is not null") == ["temperature"]


@pytest.mark.parametrize("settings", ["", '[[layouts]]\nfeed = "textile/batches"\ndecimal = ","\n'])
def test_a_humidity_shown_as_a_percentage_is_staged_as_it_shows(site, settings):
    site.write("pipeline.toml", settings)
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for row, line in enumerate([BATCHES, batch(1, score=1), batch(2, score=1)]):
            sheet.write_row(row, 0, line.strip().split(","))
        for row, share in ((1, 0.575), (2, 0.07)):
            sheet.write(row, BATCHES.split(",").index("humidity"), share, book.add_format({"num_format": "0%"}))
    site.load("textile/batches", ("a.xlsx", file.getvalue()))
    assert site.column("select humidity from stg_batch_data order by batch_id") == [57.5, 7]
