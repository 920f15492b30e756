import shutil

import pytest

from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.ingest.pii.redaction import erased_values, erasures_of
from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets.storage.erasures import Erasures
from pipeline_assets_tests.orchestration.deployment import Deployment
from pipeline_assets_tests.site import HONEY, MILL, REGISTER, STOPS, delivery

SHEET = HONEY.strip() + ",account\n"


@pytest.mark.parametrize(
    ("text", "erased"),
    [
        ("ana  SITOE", "[erased 1]"),
        ("paid AnaSitoe, in cash", "paid [erased 1], in cash"),
        ("sheets/_ana_sitoe_2.csv", "sheets/_[erased 1]_2.csv"),
        ("by Sitoe, Ana.", "by [erased 1]."),
        ("Banana Sitoe", "Banana Sitoe"),
        ("iban NL91 abna 0417.", "iban [erased 2]."),
        ("ဦးဒေါ်မြသန်း", "ဦး[erased 3]သန်း"),
    ],
)
def test_a_value_is_found_in_any_case_and_spacing_but_not_inside_a_word(text, erased):
    erasures = Erasures("salt", [])
    erasures.entries += [erasures_of(value, erasures)[0] for value in ("Ana Sitoe", "NL91ABNA0417", "ဒေါ်မြ")]
    assert erased_values(erasures)(text) == erased


@pytest.mark.parametrize(
    ("value", "text", "erased"),
    [
        ('Jim "Bo" Vexley', '1,"Jim ""Bo"" Vexley",""', '1,"[erased 1]",""'),
        ('Jim "Bo" Vexley', r'1,"Jim \"Bo\" Vexley",2', '1,"[erased 1]",2'),
        ('Jim "Bo" Vexley', r'"{""to"": ""Jim \""Bo\"" Vexley""}"', '"{""to"": ""[erased 1]""}"'),
        ('Jim "Bo" Vexley', "Jim “Bo” Vexley", "[erased 1]"),
        ("José Vexley", r'["to\nJos\u00e9\tVexley", "\ud83d"]', r'["to\n[erased 1]", "\ud83d"]'),
        ("Tom Vexley", r"C:\tom vexley", r"C:\[erased 1]"),
        ("Sean O'Brien", "Sean O\u2019Brien", "[erased 1]"),
        ("Sean O\u2019Brien", "O'Brien, Sean", "[erased 1]"),
    ],
)
def test_a_value_is_found_behind_escapes_and_with_any_quotes(value, text, erased):
    erasures = Erasures("salt", [])
    erasures.entries += erasures_of(value, erasures)
    assert erased_values(erasures)(text) == erased


def test_a_number_that_is_no_amount_goes_only_as_text_and_later_runs_work(site):
    feed = 'Feed("sales", "Sales.", columns=[Text("cust"), {}("phone"), Exact("amount")])'
    site.declare(feed.format("Whole"))
    site.load("shop/sales", ("a.csv", 'cust,phone,amount\n"Jim ""Bo"" Vexley",5551234567,10\n'))
    with pytest.raises(PipelineError, match="Declare phone as Text"):
        site.ask("erase", "shop", "--value", "5551234567", "--yes")
    site.declare(feed.format("Text"))
    site.ask("erase", "shop", "--value", 'Jim "Bo" Vexley', "--value", "5551234567", "--value", "10", "--yes")
    site.call("pipeline", "run", "shop", "--rebuild")
    assert site.holding("Vexley", "5551234567") == []
    assert site.rows("select cust, phone, amount from stg_sales") == [("[erased 1]", "[erased 2]", 10)]


@pytest.mark.long
def test_a_file_and_a_person_leave_no_trace_anywhere(site):
    site.business = "honey"
    site.drop(
        "honey/harvest-data/buzi.csv", SHEET + 'Ana,2025-09-01,10,A,1000,1\n"Zelda  Quorn",2025-09-02,5,A,500,2\n'
    )
    site.drop("honey/harvest-data/xylo.csv", SHEET + "Bo Vexing,2025-09-03,ten,A,1000,XQ77SECRET\n")
    site.drop("honey/harvest-data/zelda quorn.csv", SHEET + "Rui,2025-09-04,1,A,100,paid to ZELDA QUORN\n")
    site.books.run()
    honey = Deployment(site, "honey")
    for storage in (site.home.dagster, site.home.root / "own-project"):
        with open_instance(storage) as honey.instance:
            honey.run()
            typed = {"ops": {"rename_honey": {"config": {"name": "Zelda Quorn", "other": "Zelda Quorn"}}}}
            honey.run(honey.definitions.resolve_job_def("alias_honey"), typed)
    holding = {path.split("/")[0] for path in site.holding("Quorn")}
    assert holding == {"warehouse", "reports", ".dagster", "own-project"}
    with pytest.raises(UsageError, match="Nothing was erased"):
        site.ask("erase", "honey", "--value", "zelda quorn")
    said = site.ask("erase", "honey", "--value", "zelda quorn", "--file", "honey/harvest-data/xylo.csv", "--yes")
    assert all(f"{name}.csv still holds it" in said for name in ("buzi", "xylo", "zelda quorn"))
    assert site.holding("Quorn", "Vexing", "XQ77", "xylo") == []
    site.drop("honey/harvest-data/dondo.csv", SHEET + "zeldaquorn,2025-09-09,2,A,200,3\n")
    site.call("pipeline", "run", "--rebuild")
    assert site.holding("Quorn", "Vexing", "XQ77", "xylo") == []
    weights = "select beekeeper_name, sum(weight_kg) from fct_harvests group by 1 order by 2"
    assert site.rows(weights) == [("Rui", 1), ("[erased 1]", 7), ("Ana", 10)]


def test_an_erased_technician_loses_the_hash_too(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/maintenance", ("a.csv", STOPS + "T1,2024-01-01,,scheduled,Eva Quorn,\n"))
    masked = site.value("select technician_id from stg_maintenance")
    site.ask("erase", "wind", "--value", "eva quorn", "--yes")
    assert site.holding(masked) == [] and site.value("select count(technician_id) from stg_maintenance") == 1


def test_amounts_stay_and_a_text_that_records_need_is_not_erased(site):
    site.load("mill/mill1", ("a.csv", MILL + delivery(1, kg=1234)))
    site.ask("erase", "mill", "--value", "1234", "--yes")
    assert site.value("select paddy_weight_kg from fct_daily_operations") == 1234
    site.declare('Feed("sales", "Sales.", columns=[Choice("kind", values=["cash"], required=True)])')
    site.load("shop/sales", ("a.csv", "kind\ncash\n"))
    with pytest.raises(PipelineError, match="would be lost"):
        site.ask("erase", "shop", "--value", "cash", "--yes")
    assert site.column("select kind from stg_sales") == ["cash"]


@pytest.mark.parametrize("value", ["084 123 4567", "+258 84 123 4567"])
def test_a_phone_number_goes_with_or_without_its_country_code(site, value):
    site.declare('Feed("calls", "Calls.", columns=[Text("phone"), Exact("amount")])')
    numbers = ["0841234567", "+258841234567", "00258 (0)84-123-4567", "258841234567", "0941234567"]
    site.load("shop/calls", ("a.csv", "phone,amount\n" + "".join(f"{number},1\n" for number in numbers)))
    site.books.erase(values=value)
    site.load("shop/calls", ("b.csv", "phone,amount\ncall +258 84 1234567,2\n"))
    erased = ["[erased 1]"] * 4 + ["0941234567", "call [erased 1]"]
    assert site.column("select phone from stg_calls order by source_file, source_line") == erased


def test_the_page_is_written_after_the_latest_day_is_erased(site):
    for name, row in (("a.csv", "Ana Sitoe,2025-09-01,10,A,9\n"), ("b.csv", "Zelda Quorn,2025-09-02,ten,A,9\n")):
        site.drop(f"honey/harvest-data/{name}", HONEY + row)
    site.build("honey", reports=True)
    site.books.erase(files="honey/harvest-data/b.csv")
    page = site.home.report("honey").read_text()
    assert "Ana Sitoe" in page and "Zelda" not in page


@pytest.mark.long
def test_it_names_the_code_that_has_the_text_and_a_file_stays_forgotten_under_its_new_name(site):
    site.declare('Feed("sales", "Sales.", day="date", columns=[Day("date"), Text("item"), Exact("rui_tembe")])')
    rows = "date,item,Rui Tembe\n2025-03-01,"
    site.load(
        "shop/sales", ("a.csv", f"{rows}tea,1\n"), ("Rui Tembe.csv", f"{rows}bun,20\n"), ("a.csv", f"{rows}tea,2\n")
    )
    site.books.forget("shop/sales/Rui Tembe.csv")
    assert "still stands in businesses/shop/business.py" in site.ask("erase", "shop", "--value", "Rui Tembe", "--yes")
    site.declare('Feed("sales", "Sales.", day="date", columns=[Day("date"), Text("item")])')
    site.build()
    site.books.erase(values="Rui Tembe")
    assert site.holding("tembe") == []
    shutil.rmtree(site.root / "warehouse")
    site.build()
    assert site.column("select item from stg_sales") == ["tea"]


def test_erasing_a_file_leaves_what_was_decided_about_others_with_its_bytes(site):
    site.declare('Feed("sales", "Sales.", columns=[Day("day"), Text("item"), Exact("amount")])')
    shutil.copytree(site.home.businesses / "shop", site.home.businesses / "stall")
    march, april = "day,item,amount\n2025-03-13,tea,1\n", "day,item,amount\n2025-04-13,rye,2\n2025-04-14,test,4\n"
    site.load("stall/sales", ("march.csv", march))
    site.books.expect("stall/sales/march.csv", amount="1")
    site.load("shop/sales", ("march.csv", march), ("latest.csv", march), ("latest.csv", april))
    site.books.fix("shop/sales/latest.csv:3", drop=True)
    site.books.erase(files="shop/sales/march.csv")
    assert site.value("select sum(amount) from stg_sales") == 2
    assert "stall/sales/march.csv" in site.home.answers.read_text()
