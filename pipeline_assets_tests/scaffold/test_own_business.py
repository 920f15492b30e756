import json

import pytest

from pipeline_assets.errors import UsageError

ORDERS = "Order No;Group;Date;Day;Größe;Amount;Qty\n" + "".join(
    f"A-{n};{'xy'[n % 2]};{13 + n % 3}/02/2025;Mon;S;{n},50 €;{n}\n" for n in range(1, 31)
)


def start(site):
    site.ask("new", "shop", "--from", str(site.write("orders-2025.csv", ORDERS)), "--key", "Order No")
    return site.context("shop").business.feeds[0]


def edit(site, file, old, new):
    path = site.home.businesses / "shop" / file
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_a_sample_file_becomes_checked_tables_metrics_and_a_report(site):
    feed = start(site)
    site.build(reports=True)
    assert (feed.folder, list(feed.key), feed.day) == ("orders", ["order_no"], "date")
    assert site.rows("select sum(record_count), sum(amount) from fct_daily_orders") == [(30, 480)]
    assert len(json.loads(site.ask("metrics", "shop", "amount", "--by", "group_value", "--format", "json"))) == 2
    assert "30 records" in site.home.report("shop").read_text(encoding="utf-8")
    lines = [
        (site.home.businesses / "shop" / name).read_text().count("\n")
        for name in ("business.py", "fct_daily_orders.sql")
    ]
    assert sum(lines) < 45


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("business.py", 'key=["order_no"]', 'key=["order_nr"]', r"business.py, line \d+.*Did you mean order_no"),
        ("business.py", 'key=["order_no"]', 'key="order_no"', r"write key=\['order_no'\]"),
        ("business.py", 'Exact("qty"', 'Money("qty"', "Import it from pipeline_assets.api"),
        ("business.py", "columns=[", "columns=[[", r"business.py, line \d+"),
        ("business.py", '"fct_daily_orders"', '"fct_weekly"', "fct_weekly.sql is missing"),
    ],
)
def test_a_mistake_in_a_declaration_names_its_place(site, file, old, new, said):
    start(site)
    edit(site, file, old, new)
    with pytest.raises(UsageError, match=said):
        site.build()


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("fct_daily_orders.sql", "sum(qty)", "sum(qyt)", ["fct_daily_orders.sql", "qty"]),
        ("fct_daily_orders.sql", "from stg", "form stg", ["fct_daily_orders.sql", "stg_orders"]),
        ("business.py", "sum(record_count)", "sum(records)", ["business.py", "records"]),
    ],
)
def test_a_mistake_in_sql_names_its_file(site, file, old, new, said):
    start(site)
    edit(site, file, old, new)
    outcome = site.attempt()["fct_daily_orders"]
    assert outcome.exit_status == 2 and all(words in outcome.failure for words in said)


def test_changed_sql_rebuilds_its_table_alone(site):
    start(site)
    site.build()
    edit(site, "fct_daily_orders.sql", "count(*) as", "max(qty) as largest, count(*) as")
    assert list(site.build()) == ["fct_daily_orders"]
    assert site.value("select max(largest) from fct_daily_orders") == 30


def test_a_daily_table_on_another_date_than_its_input_s_is_still_right(site):
    start(site)
    edit(site, "business.py", 'key=["date"],\n            day="date"', 'key=["due"],\n            day="due"')
    edit(site, "business.py", 'parity=[Parity(["stg_orders"], ours="sum(record_count)")],', "")
    edit(site, "fct_daily_orders.sql", "    date,", "    date + 30 as due,")
    site.build()
    site.load("shop/orders", ("b.csv", ORDERS.splitlines()[0] + "\nB-1;x;20/02/2025;Mon;S;1;1\n"))
    assert site.value("select sum(record_count) from fct_daily_orders") == 31


def test_a_mistake_in_the_metrics_is_named_and_publishes_nothing(site):
    start(site)
    edit(site, "business.py", "import ", "import MetricTable, ")
    totals = 'MetricTable("fct_totals", "Totals.", metrics=["amount"], inputs=["stg_orders"]), '
    edit(site, "business.py", "tables=[", f"tables=[{totals}")
    file = site.home.businesses / "shop" / "metrics.yml"
    file.write_bytes(file.read_bytes() + b"\nmetric: [")
    assert "metrics.yml" in site.call("pipeline", "run", "shop", "--no-reports", status=2)
    assert site.value("select count(*) from stg_orders") == 0


@pytest.mark.parametrize("name", ["fct_daily_orders.sql", "metrics.yml"])
def test_a_source_file_in_another_encoding_is_named(site, name):
    start(site)
    site.build()
    site.write(f"businesses/shop/{name}", "Größe".encode("cp1252"))
    with pytest.raises(UsageError, match=f"{name} is not in UTF-8"):
        site.ask("metrics", "shop", "amount") if name == "metrics.yml" else site.build()
