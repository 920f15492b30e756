import json
import sys

from pipeline_assets.readers.values import zawgyi
from pipeline_assets_tests.site import MILL, delivery


def record(number, name, kg, moisture, quality, paid):
    values = number, name, kg, moisture, quality, paid, "2025-03-01"
    keys = (
        "id",
        "supplier_name",
        "weight_kg",
        "moisture_percent",
        "harvest_quality",
        "payment_amount",
        "processing_date",
    )
    return dict(zip(keys, values, strict=True))


def test_the_day_and_the_farmers(site):
    site.drop("mill/mill1/a.csv", MILL + "1,U Aung,700,,b,100,2025-03-01,\n2,U Aung,,,,100,2025-03-01,\n")
    records = [
        record(1, "u  aung", 1000, 14, "Premium", 600),
        record(2, "Daw Mya", 3000, 18, "low", 900),
        record(3, "Daw Mya", 500, 99, None, 50),
        record(4, "Ko Min", None, None, None, 250),
        record(5, "Ko Zaw", None, None, "low", 1),
        record(6, "Ko Zaw", 5, None, "low", 1.5),
    ]
    site.load("mill/mill2", ("a.json", json.dumps(records)))

    assert site.rows("select source_line, kept from err_mill2_daily order by 1") == [(3, True), (5, False), (6, False)]
    assert site.value("select reason from err_mill1_daily").startswith("paddy_weight_kg is empty")
    assert site.rows("select * exclude (mill_date) from fct_daily_operations order by 1") == [
        (1, 1, 1, 700, None, 0, 700, 0, 0, 100, 0, 0),
        (2, 3, 2, 4500, 17, 1000, 0, 3000, 500, 1550, 1, 250),
    ]
    assert site.rows(
        "select farmer_name, delivery_count, paddy_weight_kg, advance_paid_mmk from dim_farmers order by 1"
    ) == [
        ("Daw Mya", 2, 3500, 0),
        ("Ko Min", 0, 0, 250),
        ("U Aung", 2, 1700, 0),
    ]


def test_zawgyi_stops_the_run_where_it_cannot_be_converted(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "icu", None)
    zawgyi._converter.cache_clear()
    site.drop(
        "mill/mill1/a.csv",
        MILL + delivery(1).replace("Farmer 1", "\u1031\u1019\u102c\u1004\u1039\u1031\u1000\u103a\u102c\u1039"),
    )
    assert "pip install pyicu-wheels" in site.attempt("mill")["stg_mill1_daily"].failure
