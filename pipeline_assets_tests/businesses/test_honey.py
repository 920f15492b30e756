from decimal import Decimal

from pipeline_assets.engine.build import build
from pipeline_assets.engine.outcomes import Request
from pipeline_assets_tests.site import HONEY

POINTS = {
    "gorongosa-north-q3.csv": "Gorongosa North",
    "BUZI_2024_Q1.csv": "Buzi",
    "2024-q2-dondo.csv": "Dondo",
    "beiraQ3.csv": "Beira",
    "old/marromeu-corrected-2.csv": "Marromeu",
}


def test_the_collection_point_is_the_file_s_name_up_to_its_period(site):
    for number, name in enumerate(POINTS, 1):
        site.drop(f"honey/harvest-data/{name}", f"{HONEY}Ana,2024-03-0{number},{number},A,9\n")
    site.build("honey")
    assert site.column("select collection_point from fct_harvests order by weight_kg") == list(POINTS.values())


def test_pounds_and_money_are_exact(site):
    site.load(
        "honey/harvest-data",
        ("a.csv", "name,date,lbs,grade,price\nAna,2024-03-05,17.25,A,0.10\nAna,2024-03-06,,A,0.20\n"),
    )
    assert site.rows("select weight_kg, paid_mzn from dim_beekeepers") == [(Decimal("7.8244683825"), Decimal("0.30"))]


def test_equal_records_count_once_unless_receipts_differ_and_keep_their_ids(site):
    header, record = HONEY[:-1] + ",receipt_no\n", "Ana Sitoe,2024-03-05,4,A,900.5,"
    site.load("honey/harvest-data", ("buzi.csv", f"{header}{record}\n{record.upper()}\n{record}R1\n"))
    ids = set(site.column("select harvest_id from fct_harvests"))
    assert len(ids) == 2 and site.column("select source_line from int_harvests where is_duplicate") == [3]
    assert "900.50 MZN" in site.messages("no_duplicates")[0]

    site.load("honey/harvest-data", ("a.csv", f"{header}{record}\n{record}R1\n"))
    site.answer("add")
    assert ids < set(site.column("select harvest_id from fct_harvests"))


def test_raw_and_staging_agree_even_when_raw_is_built_alone(site):
    counts = "select (select count(*) from raw_harvests), count(*) from stg_harvests"
    site.load("honey/harvest-data", ("a.csv", HONEY + "Ana,2024-03-05,4,A,9\nRui,soon,1,A,9\ncut\n"))
    site.drop("honey/harvest-data/a.csv", HONEY + "Ana,2024-03-05,5,A,9\n")
    build(site.context(), Request(["raw_harvests"]))
    assert site.rows(counts) == [(3, 3)]
    site.build()
    assert site.rows(counts) == [(1, 1)]
