"""Orders that counted, and that a later file has with a status which `keep` leaves out."""

import pytest

TOTAL = "select sum(amount) from stg_orders"


def orders(*rows):
    return "no,date,status,amount\n" + "".join(f"a{no},2025-03-0{no},{status},{2**no}\n" for no, status in rows)


PAID = [(no, "Paid") for no in range(1, 6)]
ALL, CANCELLED = orders(*PAID), orders((2, "Cancelled"))


@pytest.fixture(autouse=True)
def shop(site):
    columns = 'columns=[Code("no", required=True), Day("date"), Exact("amount")]'
    site.declare(f'Feed("orders", "O.", {columns}, key=["no"], day="date", layout={{"keep": {{"status": ["Paid"]}}}})')


@pytest.mark.parametrize("name", ["march-corrected.csv", "later.csv"])
@pytest.mark.long
def test_it_is_withdrawn_until_that_file_is_forgotten(site, name):
    site.load("shop/orders", ("march.csv", ALL), (name, CANCELLED))
    assert site.value(TOTAL) == 58
    assert site.column("select reason from old_orders where source_line = 3") == [
        f"withdrawn: shop/orders/{name} leaves it out"
    ]
    site.load("shop/orders", ("march.csv", orders(*PAID, (6, "Paid"))))
    assert site.value(TOTAL) == 122
    site.build(rebuild=True)
    assert site.value(TOTAL) == 122
    site.ask("forget", f"shop/orders/{name}")
    site.build()
    assert site.value(TOTAL) == 126


def test_a_pending_order_that_is_paid_later_counts_though_the_old_file_is_saved_again(site):
    pending = [(1, "Paid"), (2, "Pending")]
    site.load("shop/orders", ("a.csv", orders(*pending)), ("b.csv", orders((2, "Paid"))))
    site.load("shop/orders", ("a.csv", orders(*pending, (3, "Paid"))))
    assert site.value(TOTAL) == 14


def test_a_failed_attempt_in_the_same_file_withdraws_nothing(site):
    site.load("shop/orders", ("a.csv", orders((1, "Paid"), (1, "Failed"))))
    site.load("shop/orders", ("a.csv", orders((1, "Paid"), (1, "Failed"), (2, "Paid"))))
    assert site.value(TOTAL) == 6


def test_nor_does_one_that_a_later_download_has_beside_the_payment(site):
    site.load("shop/orders", ("a.csv", orders((1, "Paid"))), ("b.csv", orders((1, "Failed"), (1, "Paid"))))
    assert site.value(TOTAL) == 2


def test_the_run_stops_if_nothing_tells_which_file_is_later(site):
    for name, content in (("a.csv", ALL), ("b.csv", CANCELLED)):
        site.drop(f"shop/orders/{name}", content, modified=1_700_000_000)
    assert "which file is the later" in site.attempt()["stg_orders"].failure


def test_an_erased_key_of_such_a_row_is_kept_nowhere(site):
    site.load("shop/orders", ("a.csv", ALL + "zq-7731,2025-03-06,Failed,1\n"))
    assert site.holding("zq-7731")
    site.ask("erase", "shop", "--value", "zq-7731", "--yes")
    assert site.holding("zq-7731") == []


@pytest.mark.parametrize(
    "key", ['Code("no", required=True, convert="no[2:]")', 'Reference("no", to="known", required=True)']
)
def test_a_key_that_is_converted_or_looked_up_is_withdrawn_too(site, key):
    known = 'Feed("known", "K.", columns=[Code("id", required=True)], key=["id"])'
    columns = f'columns=[{key}, Day("date"), Exact("amount")]'
    site.declare(f'{known}, Feed("orders", "O.", {columns}, key=["no"], layout={{"keep": {{"status": ["Paid"]}}}})')
    site.drop("shop/known/a.csv", "id,note\n" + "".join(f"a{no},x\n" for no in range(1, 6)))
    site.load("shop/orders", ("march.csv", ALL), ("later.csv", CANCELLED))
    assert site.value(TOTAL) == 58
