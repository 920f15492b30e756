from datetime import date, timedelta
from decimal import Decimal

import pytest

from pipeline_assets.report.axes import axis_for
from pipeline_assets.report.charts import Chart, svg
from pipeline_assets.report.health.wording import by_reader
from pipeline_assets.report.listings import columns_of, total_cells
from pipeline_assets.report.numbers import amount, change, shown
from pipeline_assets.report.periods import Period, is_covered, usual_span

DAY = date(2025, 3, 14)


@pytest.mark.parametrize(
    ("value", "heading", "expected"),
    [
        (Decimal("347.7300"), "Sum", "347.73"),
        (Decimal("347.7000"), "Paid, MZN", "347.70"),
        (Decimal("1.234"), "Paid, KWD", "1.234"),
        (347.73, "Weight, kg", "347.73"),
        (-0.01, "Change, %", "0.0"),
        (float("nan"), "Rate, %", "unknown"),
        (2025, "Year", "2025"),
    ],
)
def test_a_number_keeps_the_digits_that_mean_something(value, heading, expected):
    assert shown(value, heading) == expected


def test_what_is_unknown_is_neither_zero_nor_a_change():
    assert (amount(None, "kg"), change(None, 5), change(5, 0), change(6, 5)) == ("unknown", "", "", "20% more than")


def test_part_of_a_month_is_compared_with_the_same_part():
    assert str(Period(date(2025, 3, 1), DAY).months_earlier(1)) == "1 to 14 February 2025"
    assert str(Period.month_of(date(2025, 2, 1)).months_earlier(12)) == "February 2024"
    assert str(Period.quarter_of(DAY).months_earlier(3)) == "Q4 2024"


@pytest.mark.parametrize(
    ("gap", "records", "is_latest"), [(1, 1, True), (3, 1, True), (200, 1, False), (200, 40, True)]
)
def test_only_a_few_records_long_after_the_rest_are_strays(gap, records, is_latest):
    counts = {DAY - timedelta(back): 40 for back in range(10)} | {DAY + timedelta(gap): records}
    assert usual_span(counts).last == (DAY + timedelta(gap) if is_latest else DAY)


@pytest.mark.parametrize(("days", "label"), [(0, "14 Mar"), (10, "14 Mar"), (200, "Jan 2025"), (3000, "2024")])
def test_a_time_axis_stays_within_its_data(days, label):
    axis = axis_for([DAY - timedelta(days), DAY])
    assert label in [text for _, text in axis.ticks] and all(axis.low <= at <= axis.high for at, _ in axis.ticks)


def test_a_line_breaks_where_a_value_is_unknown():
    points = [("a", x, None if x == 3 else x) for x in range(7)]
    assert svg(Chart("lines", "", points)).count("<polyline") == 2


def test_an_interval_that_is_shown_from_zero_is_not_drawn_as_a_gain():
    gain, touching = (svg(Chart("intervals", "", [("T1", 2.0, low, 4.0)], "%", 0)) for low in (0.2, 0.04))
    assert "unclear" in touching and "unclear" not in gain


@pytest.mark.parametrize(("other", "total"), [(None, "2 + unknown"), ("", "2")])
def test_a_cell_left_empty_on_purpose_leaves_its_total_known(other, total):
    rows = [{"Name": "a", "Count": 2}, {"Name": "b", "Count": other}]
    assert total_cells(rows, columns_of(rows, ["Name", "Count"], ""), ["Count"]) == ["Total", total]


@pytest.mark.parametrize(
    ("message", "for_owner"),
    [
        (
            "key.csv has 3 records like old/key.csv. The key may be wrong: add a column.",
            "key.csv has 3 records like old/key.csv.",
        ),
        ("It is too wide: set header_rows = 1 in pipeline.toml. Save it again.", "It is too wide. Save it again."),
        ("Its lines make 11.00. Mend one with `pipeline fix a.csv:2`.", "Its lines make 11.00."),
    ],
)
def test_an_owner_gets_the_sentences_that_need_no_terminal(message, for_owner):
    assert by_reader(message).for_owner == for_owner


@pytest.mark.parametrize(
    ("days", "expected"), [([1, 2], True), ([2, 3, 4], False), ([3, 4, 7, 10], True), ([11, 31], False)]
)
def test_a_month_that_starts_after_a_weekend_can_be_compared_with(days, expected):
    dates = [date(2025, 3, day) for day in days]
    assert is_covered(Period.month_of(dates[0]), Period(dates[0], date(2025, 4, 30)), dates) == expected
