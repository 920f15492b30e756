from datetime import date, timedelta

from pipeline_assets.quality import freshness
from pipeline_assets.storage import ledger
from pipeline_assets_tests.site import CHANGES, MILL, REGISTER, deliveries, delivery

TRENDS = ["steady_days", "no_missing_day", "watermark_advances", "no_version_spike", "old_values_agree"]


def test_unusual_and_missing_days_warn_and_do_not_block(site):
    days = {day: deliveries(range(1, 21), day, kg=1000 + day) for day in range(1, 16)}
    days[8] = deliveries(range(1, 11), 8)
    days[9] = days[9].replace(",15,A", ",,A")
    days[10] += deliveries(range(21, 26), 10, kg="x")
    days[11] = deliveries(range(1, 21), 11, kg=2200)
    del days[13]
    site.load("mill/mill1", ("a.csv", MILL + "".join(days.values())))
    assert [message.split(": ", 1)[1] for message in site.messages("steady_days")] == [
        "2025-03-11 has an unusual mean paddy_weight_kg: 2,200.0, against the usual 1,004.5.",
        "2025-03-10 has 20% of its records rejected, against the usual 0%.",
        "2025-03-09 has moisture_pct empty in 100% of its rows, against the usual 0%.",
        "2025-03-08 has an unusual row count: 10, against the usual 20.",
    ]
    assert site.messages("no_missing_day") == ["stg_mill1_daily: 2025-03-13 is missing; it has no records."]

    site.write("pipeline.toml", "[monitoring]\nrecent_days = 2\n")
    site.build()
    assert site.messages("steady_days") + site.messages("no_missing_day") == []


def test_a_weekly_day_off_is_not_missing(site):
    site.load("mill/mill1", ("a.csv", MILL + "".join(delivery(1, day) for day in range(3, 23) if day % 7 != 2)))
    assert site.messages("no_missing_day") == []


def test_a_stall_is_flagged_after_48_hours_and_ends_with_a_new_day(site, monkeypatch):
    site.load("mill/mill1", ("a.csv", MILL + delivery(1, 2)))
    monkeypatch.setattr(freshness, "now", lambda: ledger.now() + timedelta(hours=47))
    site.load("mill/mill1", ("late.csv", MILL + delivery(1, 1)))
    assert site.messages("watermark_advances") == []
    monkeypatch.setattr(freshness, "now", lambda: ledger.now() + timedelta(hours=49))
    assert "mill/mill1 has stalled" in site.ask("status")
    site.build()
    assert len(site.messages("watermark_advances")) == 1 and site.stale() == []
    site.load("mill/mill1", ("b.csv", MILL + delivery(1, 3)))
    assert site.messages("watermark_advances") == []


def test_a_spike_of_versions_and_a_contradicted_old_value_warn(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    log = (
        "".join(f"T1,2024-01-06 0{n}:00,blade,LM 4{n},LM 4{n + 1},\n" for n in range(6))
        + "T2,2024-02-01,gearbox,GB-7,GB-8,\n"
    )
    site.load("wind/component-changes", ("a.csv", CHANGES + log))
    assert "2024-01-06 has 6 new versions" in site.messages("no_version_spike")[0]
    assert [message.split(":")[0] for message in site.messages("old_values_agree")] == [
        "wind/component-changes/a.csv line 8"
    ]


def test_the_samples_raise_no_false_alarm(samples):
    for samples.business in ("mill", "wind", "textile", "honey"):
        assert [message for check in [*TRENDS, "no_open_questions"] for message in samples.messages(check)] == []


def test_a_day_that_is_loaded_but_not_yet_built_is_not_missing(site):
    site.drop("mill/mill1/a.csv", MILL + "".join(delivery(1, day) for day in (1, 2, 3, 5)))
    for day in (1, 5):
        site.attempt("mill", days=[date(2025, 3, day)])
    assert site.messages("no_missing_day") == ["stg_mill1_daily: 2025-03-04 is missing; it has no records."]
