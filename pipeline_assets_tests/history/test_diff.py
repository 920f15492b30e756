from pipeline_assets_tests.site import MILL, REGISTER, SCADA, deliveries, delivery, hourly

SALES = 'Feed("sales", "Sales.", key=["no"], columns=[Code("no", required=True), Exact("amount")])'


def test_diff_names_each_figure_that_moved_and_the_line_that_moved_it(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2, 3, 4, 5], kg=100)))
    assert "no earlier run" in site.ask("diff", "mill")
    site.drop("mill/mill1/b.csv", MILL + delivery(1, day=2))
    site.load("mill/mill1", ("a-corrected.csv", MILL + deliveries([1, 3, 4], kg=100) + delivery(5, kg=23)))
    site.build(reports=True)  # A run that only writes the report is not the last run.
    said = site.ask("diff", "mill")
    assert "stg_mill1_daily: 1 row added, 1 row changed, 1 row removed" in said
    figure = said[said.index("fct_daily_operations") : said.index("dim_farmers")]
    assert "Restated: 2025-03-01\n" in figure and "paddy_weight_kg 500 → 323" in figure
    assert "mill/mill1/a-corrected.csv:5 and mill/mill1/a.csv:3, withdrawn" in figure
    assert "paddy_weight_kg: 500 → 1323" in said


def test_diff_names_the_setting_that_changed(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + hourly("T1", "2024-01-01")))
    site.write("pipeline.toml", '[wind]\nknots_farms = ["DK-01"]\n')
    site.build()
    said = site.ask("diff", "wind")
    assert "stg_scada: 24 rows changed" in said and "[wind] knots_farms" in said and "because of wind/" not in said


def test_a_dry_run_shows_a_change_and_leaves_everything_as_it_was(site):
    site.declare(SALES, 'Table("fct_total", "The total.")', fct_total="select sum(amount) as amount from stg_sales")
    site.drop("shop/sales/a.csv", "no,amount\nA,123\n")
    assert "fct_total: 1 row added" in site.ask("run", "shop", "--dry-run") and not site.home.database("shop").exists()
    site.build()
    site.write("businesses/shop/fct_total.sql", "select 2 * sum(amount) as amount from stg_sales")
    site.drop("shop/sales/b.csv", "no,amount\nB,1\n")
    before = {path: path.read_bytes() for path in site.root.glob("warehouse/**/*") if path.is_file()}
    said = site.ask("run", "shop", "--dry-run")
    assert "amount 123 → 248" in said and "a change to fct_total.sql" in said and "shop/sales/b.csv:2" in said
    assert {path: path.read_bytes() for path in site.root.glob("warehouse/**/*") if path.is_file()} == before


def test_a_late_snapshot_is_named_and_an_order_of_another_day_is_not(site):
    feeds = """Feed("prices", "Prices.", key=["item"], withdraws="all",
            columns=[Code("item", required=True), Exact("price")]),
        Feed("orders", "Orders.", day="day", columns=[Day("day", required=True), Code("item")])"""
    tables = """History("dim_prices", "Prices.", entity=["item"], tracked=["price"], snapshots_of="prices"),
        Daily("fct_value", "Value.", key=["day"], day="day")"""
    value = """select day, sum(price) as worth from stg_orders join dim_prices using (item)
        where day >= effective_from and day < effective_to group by 1"""
    site.declare(feeds, tables, fct_value=value)
    site.drop("shop/prices/2025-02-01.csv", "item,price\nTEA,2\n")
    site.drop("shop/prices/2025-04-01.csv", "item,price\nTEA,5\n")
    site.load("shop/orders", ("a.csv", "day,item\n2025-03-10,TEA\n"))
    site.load("shop/prices", ("2025-03-01.csv", "item,price\nTEA,3\n"))
    assert "worth 2 → 3\n      because of shop/prices/2025-03-01.csv\n" in site.ask("diff", "shop")
    site.drop("shop/prices/2025-03-05.csv", "item,price\nTEA,4\n")
    site.drop("shop/orders/b.csv", "day,item\n2025-04-20,TEA\n")
    assert "worth 3 → 4\n      possibly because of shop/prices/2025-03-05.csv\n" in site.ask("run", "shop", "--dry-run")
