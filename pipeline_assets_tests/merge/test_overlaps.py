"""Files that are not versions of one another, and yet have records in common."""

import pytest

from pipeline_assets_tests.merge.owner import Owner
from pipeline_assets_tests.site import HONEY, MILL, Site, deliveries, delivery

SALES = 'Feed("sales", "Sales.", day="date", columns=[Day("date", required=True), Text("item"), Exact("amount")]{})'
TOTAL = "select count(*), sum(amount) from stg_sales"
WEIGHTS = "select record_id, paddy_weight_kg from stg_mill1_daily order by all"


def sales(days, amount=10):
    return "date,item,amount\n" + "".join(f"2025-03-{day:02},item {day},{amount}\n" for day in days)


@pytest.mark.long
@pytest.mark.parametrize("seed", [*range(10), 18, 78, 103, 108, 109, 116, 158, 173])
def test_the_tables_equal_the_owner_s_true_books(tmp_path, seed):
    questions = Owner(tmp_path, seed).live(days=3 if seed < 10 else 5)
    assert questions["rename"] + questions["copy"] + questions["mistype"] == 0


def test_a_renumbered_record_replaces_by_farmer_and_time(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2, 3])), ("b.csv", MILL + delivery(7, kg=5, farmer=2)))
    assert site.rows(WEIGHTS) == [(1, 1000), (3, 1000), (7, 5)]


def test_a_key_and_a_same_that_point_at_different_records_ask(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2, 3])), ("b.csv", MILL + delivery(1, farmer=2)))
    assert len(site.rows(WEIGHTS)) == 3 and "The key may be wrong" in site.messages("no_open_questions")[0]


@pytest.mark.long
def test_a_record_returns_when_the_file_that_replaced_it_drops_it(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2])), ("b.csv", MILL + deliveries(range(1, 6), kg=5)))
    site.load(
        "mill/mill1",
        ("b.csv", MILL + deliveries(range(1, 7), kg=5)),
        ("b.csv", MILL + deliveries([1, 3, 4, 5, 6], kg=5)),
    )
    assert site.rows(WEIGHTS) == [(1, 5), (2, 1000), (3, 5), (4, 5), (5, 5), (6, 5)]
    site.load("mill/mill1", ("c.csv", MILL + delivery(2, kg=9)))
    assert site.rows(WEIGHTS)[1] == (2, 9)


def test_a_fix_that_comes_late_beats_what_a_newer_saving_left_unchanged(site):
    first = site.drop("mill/mill1/a.csv", MILL + deliveries([1, 2])).stat().st_mtime
    site.build("mill")
    site.clock += 1000
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2, 3])))
    site.drop("mill/mill1/fix.csv", MILL + delivery(1, kg=5) + delivery(3, kg=5), modified=first + 500)
    site.build()
    assert site.rows(WEIGHTS) == [(1, 5), (2, 1000), (3, 1000)]


def test_names_and_times_that_contradict_each_other_ask(site):
    site.load("mill/mill1", ("e-2025-03-09.csv", MILL + delivery(1)), ("e-2025-03-02.csv", MILL + delivery(1, kg=5)))
    assert site.rows(WEIGHTS) == [(1, 1000)]
    site.answer("merge")
    assert site.rows(WEIGHTS) == [(1, 5)]


def test_a_second_download_that_lacks_a_record_asks(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries(range(1, 6))), ("a (1).csv", MILL + deliveries([1, 2, 4, 5])))
    site.answer("replace")
    assert len(site.rows(WEIGHTS)) == 4


@pytest.mark.long
def test_the_question_gives_what_each_answer_then_does(site, tmp_path):
    site.declare(SALES.format(""))
    site.load("shop/sales", ("sales.csv", sales(range(1, 11))), ("sales (1).csv", sales(range(6, 13))))
    [question] = site.messages("no_open_questions")
    situation, *options = question.splitlines()
    assert situation == "sales (1).csv has 5 records that are also in sales.csv." and len(options) == 3
    for option in options:
        site.ask("decide", "shop/sales/sales (1).csv", option.split()[-1])
        site.build()
        assert "{} records, amount {:.2f}".format(*site.rows(TOTAL)[0]) in option


@pytest.mark.long
def test_always_merge_does_not_double_a_record_that_has_changed(site):
    site.declare(SALES.format(""))
    site.load("shop/sales", ("e1.csv", sales(range(1, 6))), ("e2.csv", sales(range(3, 8))))
    site.answer("merge", "--always")
    site.load("shop/sales", ("e3.csv", sales(range(5, 10)).replace("item 6,10", "item 6,11")))
    assert site.rows(TOTAL) == [(7, 70)]
    site.answer("replace-days")
    assert site.rows(TOTAL) == [(9, 91)]


@pytest.mark.long
def test_two_tills_are_asked_about_once_however_often_they_are_saved(site):
    site.declare(SALES.format(""))
    site.load("shop/sales", ("north.csv", sales([1, 2])), ("south.csv", sales([1, 2, 3])))
    site.answer("add")
    site.load("shop/sales", ("north.csv", sales([1, 2, 3, 4])), ("south.csv", sales([1, 2, 3, 4, 5])))
    assert (site.held(), site.rows(TOTAL)) == ([], [(9, 90)])


@pytest.mark.parametrize("answer", ["replace", "merge", "older"])
@pytest.mark.long
def test_an_answer_holds_where_the_files_come_in_the_other_order(site, tmp_path, answer):
    files = [("a.csv", sales([1, 2, 3, 4])), ("b.csv", sales([3, 4, 5]).replace("item 3,10", "item 3,12"))]
    site.declare(SALES.format(""))
    site.load("shop/sales", *files)
    site.answer(answer)
    (clone := Site(tmp_path / "clone")).declare(SALES.format(""))
    clone.write("answers.toml", site.home.answers.read_text())
    clone.load("shop/sales", *reversed(files))
    assert (clone.held(), clone.rows(TOTAL)) == ([], site.rows(TOTAL))


def test_two_beekeepers_who_deliver_the_same_amount_are_not_alike(site):
    site.load(
        "honey/harvest-data",
        ("buzi.csv", HONEY + "Ana,2024-03-05,4,A,900\n"),
        ("dondo.csv", HONEY + "Rui,2024-03-05,4,A,900\n"),
    )
    assert (site.held(), site.value("select count(*) from fct_harvests")) == ([], 2)


@pytest.mark.parametrize(("kept", "asks"), [([3, 4, 6, 7, 8, 9], False), ([3, 6, 8, 9], True)])
def test_a_period_asks_when_much_would_go(site, kept, asks):
    site.declare(SALES.format(', withdraws="by period"'))
    site.load("shop/sales", ("a.csv", sales(range(1, 9))), ("b.csv", sales(kept)))
    assert (bool(site.held()), site.rows(TOTAL)[0][0]) == (asks, 8)


def test_a_period_asks_about_a_record_that_is_lacking_on_its_first_day(site):
    site.declare(SALES.format(', withdraws="by period"'))
    site.load("shop/sales", ("a.csv", sales(range(1, 9)) + "2025-03-03,early,1\n"), ("b.csv", sales(range(3, 10))))
    site.answer("merge")
    assert site.rows(TOTAL) == [(10, 91)]


def test_an_older_download_that_comes_late_gives_way_on_the_days_of_the_newer(site):
    site.declare(SALES.format(', withdraws="by period"'))
    site.load("shop/sales", ("2025-03-09.csv", sales(range(3, 10), 20)))
    site.drop("shop/sales/2025-03-05.csv", sales(range(1, 6)), modified=1e9)
    site.build()
    assert (site.held(), site.rows(TOTAL)) == ([], [(9, 160)])


def test_days_that_have_ended_whole_are_left_out_by_date_and_others_by_line(site):
    site.declare(SALES.format(', key=["item"]').replace('"item")', '"item", required=True)'))
    site.load(
        "shop/sales",
        ("sales-2025-04-01.csv", sales([9, 1, 2, 3, 4, 5, 7, 8]) + "2025-03-05,another,1\n"),
        ("sales-2025-04-02.csv", sales([2, 3, 7, 9], 20)),
    )
    view = "select sql from duckdb_views() where view_name = 'sales__live'"
    assert (site.rows(TOTAL), "dispositions" in site.value(view)) == ([(9, 121)], False)
    site.load("shop/sales", ("sales-2025-04-03.csv", sales([4, 5], 30)))
    assert (site.rows(TOTAL), "dispositions" in site.value(view)) == ([(9, 161)], True)
    assert site.column("select day(date) from stg_sales where source_file like '%01.csv' order by 1") == [1, 5, 8]


def test_a_snapshot_that_loses_over_half_asks_and_the_same_bytes_make_a_new_one(site):
    site.declare('Feed("list", "A list.", key=["item"], withdraws="all", columns=[Code("item", required=True)])')
    lists = {"01": "a\nb\nc\n", "02": "a\nb\n", "03": "a\nb\nc\n", "04": "a\n"}
    site.load("shop/list", *((f"list-2025-{month}-01.csv", "item\n" + items) for month, items in lists.items()))
    assert site.column("select distinct source_file from stg_list") == ["shop/list/list-2025-03-01.csv"]
    site.answer("replace")
    assert site.column("select item from stg_list") == ["A"]


def test_numbers_that_start_again_for_the_same_sales_ask(site):
    columns = '[Code("no", required=True), Day("date"), Text("item"), Exact("amount")]'
    site.declare(f'Feed("sales", "Sales.", columns={columns}, key=["no"], day="date")')
    for name, month in (("march", 3), ("april", 4)):
        site.load(
            "shop/sales", (f"{name}.csv", f"no,date,item,amount\n1,2025-0{month}-01,rent,2\n2,2025-0{month}-01,gas,3")
        )
    assert site.column("select distinct month(date) from stg_sales") == [3]
    assert "add the day to the key" in site.messages("no_open_questions")[0]


def test_a_download_that_shares_nothing_with_what_it_would_replace_asks(site):
    site.declare(SALES.format(', withdraws="by period"'))
    site.load("shop/sales", ("current.csv", sales([1, 10, 30])), ("savings.csv", sales([5, 20], amount=1)))
    assert site.rows(TOTAL) == [(3, 30)]
    site.answer("merge")
    assert site.rows(TOTAL) == [(5, 32)]


@pytest.mark.parametrize(("day", "held", "total"), [(2, ["shop/payments/a (1).csv"], 20), (1, [], -20)])
def test_a_refund_with_its_payment_s_id_is_asked_about_and_a_mended_sign_is_not(site, day, held, total):
    columns = '[Code("id", required=True), Day("date"), Text("customer"), Text("card"), Exact("amount")]'
    site.declare(f'Feed("payments", "Payments.", columns={columns}, key=["id"], day="date")')
    header = "id,date,customer,card,amount\n"
    site.load("shop/payments", ("a.csv", f"{header}p1,2025-03-01,Ann,visa,20\n"))
    site.load("shop/payments", ("a (1).csv", f"{header}p1,2025-03-0{day},Ann,visa,-20\n"))
    assert (site.held(), site.value("select sum(amount) from stg_payments")) == (held, total)


def receipts(numbers, width=4, changed=()):
    rows = (f"2025-03-{n:02},{n:0{width}},{99 if n in changed else n}\n" for n in numbers)
    return "date,item,amount\n" + "".join(rows)


KEYED = SALES.replace('Text("item")', 'Text("item", required=True)').format(', key=["item"]')


@pytest.mark.parametrize(("answer", "total"), [("merge", (4, 10)), ("add", (6, 15))])
def test_keys_that_have_lost_their_leading_zeros_are_asked_about(site, answer, total):
    site.declare(KEYED)
    site.load("shop/sales", ("a.csv", receipts([1, 2, 3])), ("b.csv", receipts([2, 3, 4], width=1)))
    assert "2 records with the same item as in a.csv, but for leading zeros" in site.messages("no_open_questions")[0]
    site.answer(answer)
    assert site.rows(TOTAL) == [total]


@pytest.mark.parametrize("newer", ["a-corrected.csv", "a (1).csv"])
def test_a_copy_of_an_old_download_takes_back_no_change_unasked(site, newer):
    site.declare(KEYED)
    site.load("shop/sales", ("a.csv", receipts([1, 2, 3])), (newer, receipts([1, 2, 3], changed=[2])))
    site.load("shop/sales", ("a (2).csv", receipts([1, 2, 3, 4])))
    assert f"would undo 1 change that {newer} has made" in site.messages("no_open_questions")[0]
    site.answer("older")
    assert site.rows(TOTAL) == [(4, 107)]


@pytest.mark.long
def test_an_answer_about_one_equal_row_does_not_cover_a_block_that_is_pasted_later(site):
    site.declare(SALES.format(""))
    site.load("shop/sales", ("north.csv", sales(range(1, 8))), ("south.csv", sales([1, 20])))
    site.answer("add")
    site.load("shop/sales", ("south.csv", sales([1, 2, 20])))
    assert site.rows(TOTAL) == [(10, 100)]
    site.load("shop/sales", ("south.csv", sales([*range(1, 8), 20])))
    assert site.held() and site.rows(TOTAL) == [(10, 100)]


@pytest.mark.parametrize("answers", [("merge", "add"), ("add", "merge")])
def test_an_answer_covers_only_the_other_files_that_it_fits(site, answers):
    """The whole repeats two parts of one till, and shares one sale with another till by chance."""
    site.declare(SALES.format(""))
    other_till = sales([23]) + "2025-03-21,box,5\n2025-03-22,oil,15\n"
    files = [("early.csv", sales([1, 2, 3])), ("middle.csv", sales([11, 12, 13])), ("other.csv", other_till)]
    site.load("shop/sales", *(files if answers[0] == "merge" else files[::-1]))
    site.load("shop/sales", ("whole.csv", sales([1, 2, 3, 11, 12, 13, 21, 22, 23])))
    for answer in answers:
        site.answer(answer)
    assert (site.held(), site.rows(TOTAL)) == ([], [(12, 120)])


def test_one_answer_adds_a_file_to_all_that_it_repeats(site):
    site.declare(SALES.format(""))
    site.load("shop/sales", ("north.csv", sales([1, 2, 3])))
    for name, order in (("south.csv", [3, 2, 1]), ("east.csv", [2, 1, 3])):
        site.load("shop/sales", (name, sales(order)))
        site.answer("add")
    assert (site.held(), site.rows(TOTAL)) == ([], [(9, 90)])


def test_a_row_stays_deleted_from_a_file_that_was_renamed_and_has_grown(site):
    site.load("mill/mill1", ("march.csv", MILL + deliveries(range(1, 6))))
    (site.home.materials / "mill/mill1/march.csv").unlink()
    site.load("mill/mill1", ("spring.csv", MILL + deliveries(range(1, 8))))
    site.load("mill/mill1", ("spring.csv", MILL + deliveries([1, 2, 4, 5, 6, 7])))
    assert site.column("select record_id from stg_mill1_daily order by 1") == [1, 2, 4, 5, 6, 7]
