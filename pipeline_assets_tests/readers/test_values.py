from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.months import month_start
from pipeline_assets.readers.units import conversion
from pipeline_assets.readers.values.cells import Evidence
from pipeline_assets.readers.values.choices import parse_booleans
from pipeline_assets.readers.values.clocks import parse_durations, parse_times_of_day
from pipeline_assets.readers.values.numbers import parse_numbers, rounded
from pipeline_assets.readers.values.times import parse_times
from pipeline_assets.readers.values.zawgyi import in_unicode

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
        ("5000/-", 5000, 5000, Evidence.NEITHER),
        ("250 /=", 250, 250, Evidence.NEITHER),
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
            "45356",
            "05MAR2024",
            "２０２４年３月５日",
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
            "Mar 5, 2024 5:05:00 AM PST",
            "20240305130500",
            "1709643900",
            "1709643900000",
            "/Date(1709643900000+0000)/",
        ],
        datetime(2024, 3, 5, 13, 5),
    ),
    "2024-03-05 12:10 AM": datetime(2024, 3, 5, 0, 10),
    **dict.fromkeys(["2024.03.05.", "'05/03/2024", "5 maart 2024"], datetime(2024, 3, 5)),
    "2024-03-05 24:00": datetime(2024, 3, 6),
    "2024-03-05 11:00-12:00": BAD,
    "2024-03-05 11:00:00-12:00": datetime(2024, 3, 5, 23),
    "2024-03-05T00:00:00.25-05:30": datetime(2024, 3, 5, 5, 30, 0, 250_000),
    **dict.fromkeys(
        ["2024-02-30", "3/25/2024", "2024-03-05 25:00", "453", "epoch", "2024-03", "2024-03-05 10:00 IST"], BAD
    ),
}


def test_dates_and_times():
    parsed = parse_times(pl.Series(list(TIMES)))
    assert {text: only(parsed[at]) for at, text in enumerate(TIMES)} == TIMES


def test_the_short_way_for_iso_times_gives_what_the_long_way_does():
    iso = ["2024-10-27T02:30:00", "2024-03-31 02:30:00Z", "2024-02-30T00:00:00", "0001-01-01T00:00:00"]
    short, long = (parse_times(pl.Series(texts), zone="Europe/Berlin") for texts in (iso, [*iso, "5 March 2024"]))
    assert short.equals(long.head(4))


def test_the_hour_that_spring_skips_is_bad_and_the_one_that_autumn_repeats_has_two_values():
    parsed = parse_times(pl.Series(["2024-03-31 02:30", "2024-10-27 02:30"]), zone="Europe/Berlin")
    assert parsed.select("is_bad", "value", "winter_value").rows() == [
        (True, None, None),
        (False, datetime(2024, 10, 27, 0, 30), datetime(2024, 10, 27, 1, 30)),
    ]


def each(parse, texts, **options):
    parsed = parse(pl.Series(list(texts)), **options)
    return {text: only(parsed[at]) for at, text in enumerate(texts)}


def test_money_as_accountants_write_it():
    expected = {
        **dict.fromkeys(["($30.00)", "$(30.00)", "30.00-", "-$30", "$ -30", "−30", "'-30", "(30 €)", "-30 USD"], -30),
        **dict.fromkeys(["+$30.00", "３０", "၃၀", "£30", "R$ 30", "30.-", '="30"', "30 CR"], 30),
        **dict.fromkeys(["(-30)", "-30-", "(30", "$30 €", "30 apples", "30%", "-30 DR", "3 0", "30k"], BAD),
        "30.00 Dr": -30,
        "$ - ": None,
    }
    assert each(parse_numbers, expected, mark=".", negative="DR") == expected


def test_a_column_s_own_currency_is_the_only_one_that_it_takes():
    expected = {"5,50 €": 5.5, "EUR 5": 5, "5,- €": 5, "5,50 S": -5.5, "$5": BAD}
    assert each(parse_numbers, expected, mark=",", unit="EUR", negative="DR") == expected


def test_debits_and_credits_are_bad_until_one_is_named_negative():
    parsed = parse_numbers(pl.Series(["10.50 DR", "2CR", "3"]), ".")
    assert parsed.select("value", "has_side").rows() == [(None, True), (None, True), (3, False)]


@settings(max_examples=40)
@given(
    st.lists(st.decimals(-(10**17), 10**17, places=3), min_size=10, max_size=30), st.sampled_from(["{:f}", "${:,f}"])
)
def test_exact_values_round_half_away_from_zero_with_no_float_between(amounts, form):
    parsed = parse_numbers(pl.Series([form.format(amount) for amount in amounts]), ".", is_exact=True)
    expected = [amount.quantize(Decimal("0.01"), ROUND_HALF_UP) for amount in amounts]
    assert parsed.select(rounded(pl.col("value"), 2)).to_series().to_list() == expected


def test_flags_times_of_day_and_durations():
    flags = {"TRUE": True, " yes": True, "Nein": False, "0": False, "maybe": BAD, "-": None}
    clocks = {"08:30": time(8, 30), "8 pm": time(20), "12:05:09 AM": time(0, 5, 9), "25:00": BAD, "2024-03-05": BAD}
    lengths = {"37:15": timedelta(hours=37.25), "-0:30:00": timedelta(minutes=-30), "2h 30m": timedelta(hours=2.5)}
    lengths |= {"P1DT2H": timedelta(hours=26), "P1M": BAD, "8": BAD, "1:75": BAD, "": None}
    assert (each(parse_booleans, flags), each(parse_times_of_day, clocks)) == (flags, clocks)
    assert each(parse_durations, lengths) == lengths


@pytest.mark.parametrize("date_format", ["", "%d/%m/%y"])
def test_a_two_digit_year_is_never_after_the_latest_day(date_format):
    texts = pl.Series(["17/04/67", "17/04/25", "18/04/25"])
    assert parse_times(texts, date_format=date_format, latest=date(2025, 4, 17))["day"].dt.year().to_list() == [
        1967,
        2025,
        1925,
    ]


@pytest.mark.parametrize("date_format", ["", "%Y-%m-%d %H:%M%:z", "%Y-%m-%d %H:%M%z"])
def test_an_offset_applies_once_or_leaves_the_time_on_its_own_clock(date_format):
    text, options = pl.Series(["2025-05-31 20:30-04:00"]), {"date_format": date_format, "zone": "Europe/Paris"}
    assert parse_times(text, **options).select("value", "day").row(0) == (datetime(2025, 6, 1, 0, 30), date(2025, 6, 1))
    assert parse_times(text, keeps_clock=True, **options)["value"][0] == datetime(2025, 5, 31, 20, 30)


@pytest.mark.parametrize("name", ["America/Edmonton", "Africa/Casablanca", "Australia/Lord_Howe", "America/Santiago"])
def test_zones_agree_with_tzdata(name):
    with files("tzdata.zoneinfo").joinpath(name).open("rb") as file:
        zone = ZoneInfo.from_file(file)
    moments = [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in range(2 * 8760)]
    clocks = [moment.replace(tzinfo=UTC).astimezone(zone).replace(tzinfo=None) for moment in moments]
    assert parse_times(pl.Series(map(str, moments)), to_zone=name)["value"].to_list() == clocks
    back = parse_times(pl.Series(map(str, clocks)), zone=name).select("value", "winter_value").rows()
    assert all(moment in readings for moment, readings in zip(moments, back, strict=True))


def test_a_month_s_heading_is_its_first_day():
    assert {month_start(text) for text in ["Mar 2025", "Mar-25", "2025-03", "03/2025", "März 2025"]} == {
        date(2025, 3, 1)
    }
    assert [month_start(text) for text in ["March", "2025", "Market 25", "2025-13"]] == [None] * 4


def test_units_convert_only_where_they_measure_the_same_thing():
    assert conversion("MW", "kW") == (1000, 0) and conversion("€", "EUR") == (1, 0)
    assert conversion("lbs", "kg") == (0.45359237, 0)
    assert conversion("°F", "°C") == pytest.approx((5 / 9, -160 / 9))
    assert [conversion(*pair) for pair in [("kWh", "kW"), ("USD", "EUR"), ("%", "°"), ("kVA", "kW")]] == [None] * 4


def test_zawgyi_becomes_unicode_and_unicode_stays():
    names = ["ဒေါ်မြ", "မခင်သန္တာ", "ဦးအောင်ကျော်"]
    assert in_unicode(pl.Series(["ေဒၚျမ", "မခင္သႏၲာ", "ဦးေအာင္ေက်ာ္", *names, "Ana"])).to_list() == [*names, *names, "Ana"]


def test_the_last_tick_of_a_day_stays_on_it():
    assert parse_times(pl.Series(["2025-03-31T23:59:59.9999999"]))["day"].to_list() == [date(2025, 3, 31)]
