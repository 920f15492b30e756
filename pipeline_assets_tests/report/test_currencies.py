"""Figures that are split by currency or account stay so in the history, traces, notices and workbooks."""

import json
from datetime import date

import pytest

from pipeline_assets import Books
from pipeline_assets_tests.report.pages import top
from pipeline_assets_tests.report.test_right_answers import figures, started
from pipeline_assets_tests.service.test_workbook import sheets_of

HEADER = "Date,Currency,Amount\n"
SALES = HEADER + "2025-03-13,EUR,100.50\n2025-03-14,USD,200.25\n2025-04-13,EUR,30.10\n2025-04-14,USD,40.75\n"
BANK = "Date,Amount,Balance\n2025-03-13,100,150\n2025-03-14,-30,120\n2025-03-15,7,127\n2025-03-16,-20,107\n"

pytestmark = pytest.mark.long


def test_a_late_sale_in_a_currency_that_its_day_lacked_is_a_restatement(site):
    books = started(site, SALES)
    site.load("shop/sales", ("late.csv", HEADER + "2025-03-14,EUR,5000\n"))
    moved = books.history().select("day", "figure", "before", "after").rows()
    assert moved == [(date(2025, 3, 14), "amount_eur", None, 5000), (date(2025, 3, 14), "record_count", 1, 2)]


@pytest.mark.parametrize(("content", "metric", "lines"), [(SALES, "amount_usd", [3, 5]), (BANK, "money_in", [2, 4])])
@pytest.mark.parametrize("days", [[], ["--from", "2025-03-01", "--to", "2025-04-30"]])
def test_a_metric_is_traced_to_its_own_lines_alone(site, content, metric, lines, days):
    started(site, content)
    traced = site.ask("trace", "shop", "--metric", metric, *days)
    assert [line for line in range(2, 6) if f"sales.csv:{line}" in traced] == lines


def test_a_row_with_no_amount_is_counted_once_whatever_the_currencies(site):
    site.declare('Feed("sales", "Sales.", columns=[Day("date", required=True), Code("currency"), Exact("amount")])')
    site.drop("shop/sales/a.csv", SALES + "never,USD,\nnever,EUR,20\nnever,USD,50\n")
    site.build(reports=True)
    assert "At stake: 20 EUR and 50 USD. The amount is unknown in 1 of them." in top(site)


def test_the_lines_of_orders_have_their_order_s_currency_and_day(site):
    orders = [
        {"id": name, "date": day, "currency": currency, "items": [{"sku": "MUG", "amount": amount}]}
        for name, day, currency, amount in [("A", "2025-03-13", "EUR", 20.5), ("B", "2025-04-13", "JPY", 1500)]
    ]
    Books.new(site.root, "shop", [site.write("orders.json", json.dumps(orders, indent=1))], key="id")
    site.build("shop")
    assert site.rows("select currency, amount from fct_orders_items_totals order by 1") == [
        ("EUR", 20.5),
        ("JPY", 1500),
    ]
    assert "none failed" in site.ask("test", "shop")
    site.books.export(site.root / "april.xlsx", first="2025-04-01")
    assert [line["Amount"] for line in sheets_of(site.root / "april.xlsx")["Orders items lines"]] == [1500]


def test_with_a_card_beside_it_the_bank_leads_and_is_named(site):
    feed = """Feed("{}", "Lines.", day="date", balance=Balance("balance", moves="amount", owed={}),
        columns=[Day("date", required=True), Exact("amount"), Exact("balance")])"""
    site.declare(f"{feed.format('card', True)}, {feed.format('bank', False)}")
    site.drop("shop/card/a.csv", "Date,Amount,Balance\n2025-03-13,9,9\n2025-03-14,2,11\n")
    site.drop("shop/bank/a.csv", BANK)
    site.build(reports=True)
    assert "in bank alone: 107.00 came in" in top(site)
    assert figures(site.books.page().view)["Money in (bank)"] == "107.00"
