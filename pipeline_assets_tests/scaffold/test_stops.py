"""Rows in later files that would be a guess to count or to leave out."""

import pytest

from pipeline_assets import Books
from pipeline_assets_tests.scaffold.test_sums import dated

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("header", "first", "later", "message"),
    [
        ("Status,Amount", ["Paid,7"], ["Paid,12", "Cancelled,-12"], "later.csv:3 is left out for its status"),
        ("Status,Amount", ["Paid,9", "Paid,-2"], ["Voided,(9)", "Paid,1"], "later.csv:2 is left out for its status"),
        ("Status,Amount", ["Done,-1", "Done,-4", "Done,12"], ["Reverted,4"], "later.csv:2 is left out for its status"),
        ("Voided,Amount", ["No,7", "Yes,3"], ["No,2", "Yes,-2"], "later.csv:3 is left out for its voided"),
        ("Cancelled at,Amount", [",7", "2025-03-20,3"], ["2025-04-20,-7"], "later.csv:2 is left out"),
        ("Status,Amount", ["Paid,7", "Paid,5", "Cancelled,-5"], ["Cancelled,9"], "later.csv:2 takes no other row back"),
        ("Status,Amount", ["Paid,7", "Paid,5", "Cancelled,-5"], ["Cancelled,-5"], "takes no other row back"),
        ("Voided,Amount", ["No,7", "No,5", "Yes,-5"], ["Yes,9"], "later.csv:2 takes no other row back"),
        ("Notes,Amount", ["late,7"], ["VOID,3"], "notes is VOID may never have happened"),
        ("Notes,Amount,Message", ["late,7,hi"], ["VOID,3,"], "notes is VOID may never have happened"),
        ("Status,Amount", ["Paid,7"], ["Cancelled by customer,3"], "status is Cancelled by customer may never"),
        ("Statut,Amount", ["Réussi,7"], ["Annulé,3"], "statut is Annulé may never"),
        ("Cancelled,Amount", [",7"], ["Y,3"], "cancelled is Y may never"),
        ("Status,Amount", ["Paid,7"], ["Refunded,3"], "status is Refunded have amount above zero"),
        ("Status,Amount", ["Paid,7", "Refunded,2"], ["Chargeback,3"], "status is Chargeback have amount above zero"),
        ("Is refund,Amount", ["no,7"], ["yes,3"], "is_refund is yes have amount above zero"),
        ("Voided,Amount", ["0,7"], ["1,3"], "may never have happened"),
        ("Type,Amount", ["Invoice,7"], ["Estimate,3"], "type is Estimate would be added to actual figures"),
        ("Type,Amount", ["Invoice,7"], ["Payment,7"], "type is Payment have amount above zero"),
        ("Unit,Qty", ["kg,7"], ["lb,3"], "unit is lb would be added to quantities in another unit"),
        ("Currency,Amount", [",7"], ["USD,3"], "currency is USD would be added to amounts with no currency"),
    ],
)
def test_a_row_unlike_those_of_the_first_file_moves_no_total(site, header, first, later, message):
    Books.new(site.root, "shop", [site.write("sales.csv", dated(header, first))])
    site.build("shop")
    site.drop("shop/sales/later.csv", dated(header, later, month=4))
    assert message in site.attempt()["stg_sales"].failure
    assert site.books.metrics(header.split(",")[1].lower()).item() == 7


@pytest.mark.parametrize(
    ("header", "rows"), [("Amount,Cancelled", ["7,0", "3,1"]), ("Amount,Payout status", ["7,Paid", "3,Failed"])]
)
def test_a_mark_that_may_mean_something_else_stops_the_first_run(site, header, rows):
    Books.new(site.root, "shop", [site.write("sales.csv", dated(header, rows))])
    assert "may never have happened" in site.attempt("shop")["stg_sales"].failure


def test_a_reversal_that_is_saved_again_as_a_refund_counts(site):
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Status,Amount", ["Paid,7"]))])
    site.drop("shop/sales/later.csv", dated("Status,Amount", ["Paid,12", "Cancelled,-12"], month=4))
    assert site.attempt("shop")["stg_sales"].failure
    site.drop("shop/sales/later.csv", dated("Status,Amount", ["Paid,12", "Paid,-12"], month=4))
    site.build("shop")
    assert site.books.metrics("amount").item() == 7


@pytest.mark.parametrize("name", ["later.csv", "sales.csv"])
def test_the_row_that_stops_a_run_can_be_dropped(site, name):
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Status,Amount", ["Paid,7", "Paid,1"]))])
    site.build("shop")
    site.drop(f"shop/sales/{name}", dated("Status,Amount", ["Paid,2", "Refunded,3"], month=4))
    place = f"shop/sales/{name}:3"
    assert f"From {place} on" in site.attempt()["stg_sales"].failure
    site.books.fix(place, drop=True)
    assert len(site.books.undo_fix(place)) == 1
    site.books.fix(place, drop=True)
    site.build("shop")
    assert site.books.metrics("amount").item() == 10


def test_a_new_column_that_marks_cancelled_rows_is_refused_until_it_is_declared(site):
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Amount", ["7"]))])
    site.build("shop")
    site.load("shop/sales", ("b.csv", dated("Amount,Status", ["3,Dr", "-2,Refund"], month=4)))
    site.load("shop/sales", ("c.csv", dated("Amount,Status", ["2,Paid", "90,Cancelled"], month=5)))
    assert "marks rows as Cancelled" in site.messages("files_readable")[0]
    assert site.books.metrics("amount").item() == 8

    file = site.root / "businesses/shop/business.py"
    declared = 'layout={"drop": {"Status": ["Cancelled"]}}, columns=[Text("status", may_be_absent=True), '
    file.write_text("from pipeline_assets.api import Text\n" + file.read_text().replace("columns=[", declared, 1))
    site.build("shop")
    assert site.books.metrics("amount").item() == 10


def test_a_refund_that_fits_a_sale_and_a_cancelled_one_stops_the_first_run(site):
    rows = ["Paid,12", "Cancelled,12", "Paid,-12", "Paid,7"]
    Books.new(site.root, "shop", [site.write("sales.csv", dated("Status,Amount", rows))])
    assert "sales.csv:3 is left out for its status" in site.attempt("shop")["stg_sales"].failure
