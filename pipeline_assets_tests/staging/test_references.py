"""Records hold a number in place of the turbine that they name. None of that may show."""

import pytest

from pipeline_assets.staging import raw_batches
from pipeline_assets_tests.site import REGISTER, SCADA, hourly

STAGED = "select turbine_id, farm_id, count(*) from stg_scada group by all order by all"
ERRORS = "select split_part(source_text, ',', 1), count(*) from err_scada group by all order by all"
ITEMS = """
from pipeline_assets.api import Business, Feed, Reference, Text, Whole

business = Business(
    "A shop",
    feeds=[
        Feed("items", "Items.", columns=[Text("name", required=True), Text("shelf")], key=["name"]),
        Feed(
            "sales",
            "Sales.",
            columns=[
                Whole("id", required=True),
                Reference("item", to="items"),
                Text("shelf", may_be_absent=True, convert="items.shelf"),
            ],
            key=["id"],
        ),
    ],
    tables=[],
)
"""


@pytest.mark.long
def test_readings_follow_every_change_of_the_register(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + hourly("SN-2", "2024-01-01") + hourly("SN-9", "2024-01-01")))
    site.load("wind/scada", ("b.csv", SCADA + hourly("T1", "2024-01-02") + hourly("T8", "2024-01-02")))
    assert site.rows(STAGED) == [("T1", "DK-01", 24), ("T2", "DE-01", 24)]
    assert site.rows(ERRORS) == [("SN-9", 24), ("T8", 24)]

    moved = REGISTER.replace("T1,,DK-01", "T1,SN-2,DK-05").replace("T2,SN-2", "T2,")
    site.load("wind/turbines", ("t.csv", moved + "A0,SN-9,DK-02,2000,,,,\n"))
    assert site.rows(STAGED) == [("A0", "DK-02", 24), ("T1", "DK-05", 48)]
    assert site.rows(ERRORS) == [("T8", 24)]

    site.load("wind/turbines", ("more.csv", REGISTER.splitlines()[0] + "\nT8,SN-9,DK-03,2000,,,,\n"))
    assert site.rows(STAGED) == [("T1", "DK-05", 48), ("T8", "DK-03", 24)]
    assert site.rows(ERRORS) == [("SN-9", 24)]


@pytest.mark.long
def test_unknown_turbines_keep_their_names_across_batches(site, monkeypatch):
    monkeypatch.setattr(raw_batches, "ROW_GROUP", 3)
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + "".join(f"X{n},2024-01-01T00:00Z,{n},9\n" for n in range(60))))
    site.load("wind/turbines", ("t.csv", REGISTER + "".join(f"X{n},,DK-01,2000,,,,\n" for n in range(0, 60, 2))))
    assert site.rows("select turbine_id, power_output_kw from stg_scada order by 2") == [
        (f"X{n}", n) for n in range(0, 60, 2)
    ]
    assert site.value("select count(*) from err_scada") == 30


def test_an_optional_reference_may_be_empty_and_one_that_fits_two_keys_names_neither(site):
    site.write("businesses/shop/business.py", ITEMS)
    site.drop("shop/items/a.csv", "name,shelf\ntea,1\nNut,2\nnut,3\n")
    site.load("shop/sales", ("a.csv", "id,item\n1,TEA\n2,\n3,nut\n"))
    assert site.rows("select id, item, shelf from stg_sales order by id") == [
        (1, "tea", "1"),
        (2, None, None),
        (3, "NUT", None),
    ]
    assert site.rows("select source_line, kept from err_sales") == [(4, True)]
