from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers.values.cells import Evidence
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import parse_times

BAD = "bad"


def only(parsed):
    return BAD if parsed["is_bad"][0] else parsed["value"][0]


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma", "needs"),
    [
        ("12", 12, 12, Evidence.NEITHER),
        ("12.5", 12.5, BAD, Evidence.USUAL),
        ("0.350", 0.35, BAD, Evidence.USUAL),
        ("12,5", BAD, 12.5, Evidence.OTHER),
        ("1.350", 1.35, 1350, Evidence.DOUBTFUL),
        ("1,350", 1350, 1.35, Evidence.DOUBTFUL),
        ("1,350.50", 1350.5, BAD, Evidence.USUAL),
        ("1.350.000", BAD, 1_350_000, Evidence.OTHER),
        ("5,00,000", 500_000, BAD, Evidence.USUAL),
        (" 1\u00a0350,5 ", BAD, 1350.5, Evidence.OTHER),
        ("−4", -4, -4, Evidence.NEITHER),
        ("4 kg", 4, 4, Evidence.NEITHER),
        *((blank, None, None, Evidence.NEITHER) for blank in ["", " ", "null", "NULL", "NA", "n/a", "NaN", "-"]),
        *(
            (bad, BAD, BAD, Evidence.NEITHER)
            for bad in ["inf", "1e999", "#N/A", "4 lbs", "1_0", "0x1F", "1,23,4", "1 2"]
        ),
    ],
)
def test_numbers(text, with_point, with_comma, needs):
    point, comma = (parse_numbers(pl.Series([text]), mark, unit="kg") for mark in ".,")
    assert (only(point), only(comma), point["needs"][0], comma["needs"][0]) == (with_point, with_comma, needs, needs)


def test_a_native_number_has_a_point_whatever_the_file_says():
    parsed = parse_numbers(pl.Series(["1.350", "1.350"]), ",", pl.Series([True, False]))
    assert parsed.select("value", "needs").rows() == [(1.35, Evidence.NEITHER), (1350, Evidence.DOUBTFUL)]


@settings(max_examples=60)
@given(st.lists(st.text(st.sampled_from("0123456789.,- e"), max_size=8), min_size=20, max_size=40))
def test_what_a_number_needs_is_the_same_under_either_mark(texts):
    assert parse_numbers(pl.Series(texts), ".")["needs"].equals(parse_numbers(pl.Series(texts), ",")["needs"])


TIMES = {
    **dict.fromkeys(
        [
            "2024-03-05",
            "2024/3/5",
            "05/03/2024",
            "5.3.24",
            "5-Mar-24",
            "5 de março de 2024",
            "Tue, March 5th, 2024",
            "20240305",
        ],
        datetime(2024, 3, 5),
    ),
    **dict.fromkeys(
        [
            "2024-03-05T13:05",
            "2024-03-05 13:05:00Z",
            "2024-03-05T15:05:00+0200",
            "05/03/2024 1:05 PM",
            "5.3.2024 13.05",
        ],
        datetime(2024, 3, 5, 13, 5),
    ),
    "2024-03-05 12:10 AM": datetime(2024, 3, 5, 0, 10),
    "2024-03-05 24:00": datetime(2024, 3, 6),
    "2024-03-05T00:00:00.25-05:30": datetime(2024, 3, 5, 5, 30, 0, 250_000),
    **dict.fromkeys(
        ["2024-02-30", "3/25/2024", "2024-03-05 25:00", "45356", "epoch", "2024-03", "2024-03-05 10:00 CET"], BAD
    ),
}


def test_dates_and_times():
    parsed = parse_times(pl.Series(list(TIMES)))
    assert {text: only(parsed[at]) for at, text in enumerate(TIMES)} == TIMES


def test_the_hour_that_spring_skips_is_bad_and_the_one_that_autumn_repeats_has_two_values():
    parsed = parse_times(pl.Series(["2024-03-31 02:30", "2024-10-27 02:30"]), zone="Europe/Berlin")
    assert parsed.select("is_bad", "value", "winter_value").rows() == [
        (True, None, None),
        (False, datetime(2024, 10, 27, 0, 30), datetime(2024, 10, 27, 1, 30)),
    ]
