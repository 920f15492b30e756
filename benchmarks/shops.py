"""Synthetic exports of a user's own business, and its declarations, with every option at its default."""

from datetime import date, timedelta

from benchmarks.data import FIRST_DAY, Writer

_BUSINESS = """from pipeline_assets.api import *

SALE = [Day("date", required=True), Text("product"), Whole("quantity"), Exact("amount")]
business = Business("Shop", feeds=[Feed("sales", "Sales.", {feed})], tables=[{tables}])
"""
_DAILY = 'Daily("fct_daily_sales", "Takings.", key=["date"], day="date")'
_DAILY_SQL = "select date, count(*) as sale_count, sum(amount) as amount from stg_sales group by date"
_HISTORY = 'History("dim_prices", "Prices.", entity=["product"], tracked=["amount"], snapshots_of="sales")'
FEEDS = {
    "keyed": 'columns=[Code("receipt", required=True), *SALE], key=["receipt"], day="date"',
    "keyless": 'columns=SALE, day="date"',
    "by period": 'columns=SALE, day="date", withdraws="by period"',
    "snapshots": 'columns=[Code("product", required=True), Exact("amount")], key=["product"], withdraws="all"',
}
_SALES = """
select printf('R%s-%06d', strftime(day, '%y%m%d'), n) as receipt, day::date as date,
    'Product ' || (noise(n, day, 1) * 900)::int as product, 1 + (noise(n, day, 2) * 5)::int as quantity,
    (1 + noise(n, day, 3) * 300)::decimal(9, 2) as amount
from range(date '{first}', date '{last}' + 1, interval 1 day) days(day), range({rows}) sales(n) order by day, n"""
_PRICES = """
select printf('P%06d', n) as product, (1 + noise(n, ({number} + n) // 200, 1) * 300)::decimal(9, 2) as amount
from range({number}, {number} + {rows}) products(n)"""
_ORDERS = """
select n as id, date '{first}' + (n % 365)::int as created, {{'amount': n % 977 / 4, 'currency': 'USD'}} as total,
    [{{'sku': 'S' || (n + i) % 900, 'quantity': i}} for i in range(1, 2 + n % 3)] as lines
from range({rows}) orders(n)"""


def declare(writer: Writer, kind: str) -> None:
    folder = writer.materials.parent / "businesses" / "shop"
    folder.mkdir(parents=True)
    tables = _HISTORY if kind == "snapshots" else _DAILY
    (folder / "business.py").write_text(_BUSINESS.format(feed=FEEDS[kind], tables=tables))
    (folder / "fct_daily_sales.sql").write_text(_DAILY_SQL)


def sales(writer: Writer, kind: str, dates: list[date], rows: int) -> None:
    """A file for each date. A download of a period also has the two weeks before its own."""
    for day in dates:
        first = max(FIRST_DAY, day - timedelta(20)) if kind == "by period" else day
        query = _SALES.format(first=first, last=day, rows=rows)
        writer.save(f"shop/sales/{day}.csv", query if kind == "keyed" else f"select * exclude (receipt) from ({query})")


def snapshots(writer: Writer, dates: list[date], rows: int) -> None:
    """Each day, one product in 200 changes its price, one goes and one comes."""
    for day in dates:
        writer.save(f"shop/sales/{day}.csv", _PRICES.format(number=(day - FIRST_DAY).days, rows=rows))


def orders(writer: Writer, rows: int) -> None:
    writer.save("../orders.jsonl", _ORDERS.format(first=FIRST_DAY, rows=rows), "format json")


def wide(writer: Writer, rows: int) -> None:
    columns = ", ".join(f"(noise(n, {column}, 0) * 100)::int as sensor_{column}" for column in range(1999))
    writer.save("../wide.csv", f"select date '{FIRST_DAY}' + (n % 365)::int as date, {columns} from range({rows}) t(n)")


def statement(writer: Writer, rows: int, claim: str) -> None:
    """One file, which has a `total`, a running `balance` that its feed declares, or `none`."""
    lines = f"select *, sum(amount) over (order by receipt) as balance from ({_SALES})".format(
        first=FIRST_DAY, last=FIRST_DAY + timedelta(364), rows=rows // 365
    )
    path = writer.save("shop/sales/year.csv", f"select * exclude (receipt) from ({lines}) order by receipt")
    if claim == "total":
        [(total,)] = writer.database.execute(f"select sum(amount) from ({lines})").fetchall()
        with path.open("a") as file:
            file.write(f"Total,,,{total},\n")
    balance = 'balance=Balance("balance", moves="amount"), ' * (claim == "balance")
    feed = f'{balance}columns=[*SALE, Exact("balance")], day="date"'
    (folder := writer.materials.parent / "businesses" / "shop").mkdir(parents=True, exist_ok=True)
    (folder / "business.py").write_text(_BUSINESS.format(feed=feed, tables=""))
