"""A new version of a file. The plainest cases are in test_plain_cases.py."""

import pytest

from pipeline_assets_tests.site import HONEY, MILL, REGISTER, SCADA, STOPS, deliveries, delivery, hourly

STAGED = "select day(mill_date), record_id, farmer_name[8:]::int, paddy_weight_kg from stg_mill1_daily order by all"
HARVESTS = "select beekeeper_name, day(collection_date), weight_kg from stg_harvests where is_valid order by all"


def mill(site, *files):
    """Files that share a name are loaded in turn, and the others together."""
    for at, (name, lines) in enumerate(files):
        site.drop(f"mill/mill1/{name}", MILL + lines)
        if name in [later for later, _ in files[at + 1 :]]:
            site.build("mill")
    site.build("mill")
    return site.rows(STAGED)


def honey(site, *files, header=HONEY):
    site.load("honey/harvest-data", *((name, header + lines) for name, lines in files))
    return site.rows(HARVESTS)


def test_a_higher_corrected_number_wins_whichever_comes_first(site):
    mill(site, ("a_Corrected-2.csv", delivery(1, kg=3)))
    assert mill(site, ("a corrected.csv", delivery(1, kg=2)), ("a.csv", delivery(1, kg=1))) == [(1, 1, 1, 3)]


@pytest.mark.parametrize(
    ("kept", "is_plain"),
    [(range(1, 20), True), ([1, *range(3, 21)], True), (range(2, 21), False), ([1, *range(4, 21)], False)],
)
@pytest.mark.long
def test_one_deleted_row_is_plain_unless_the_file_starts_later(site, kept, is_plain):
    staged = mill(site, ("a.csv", deliveries(range(1, 21))), ("a.csv", deliveries(kept)))
    assert ([row[1] for row in staged], bool(site.held())) == (
        (list(kept), False) if is_plain else (list(range(1, 21)), True)
    )
    assert any("withdrawn" in message for message in site.messages("plain_corrections")) == is_plain


def test_a_correction_speaks_only_for_its_days(site):
    week = deliveries([1, 2], day=1) + deliveries([1, 2, 3], day=2) + deliveries([1, 2, 3], day=3)
    staged = mill(site, ("a.csv", week), ("a-corrected.csv", deliveries([1, 3], day=2)))
    assert [row[:2] for row in staged] == [(1, 1), (1, 2), (2, 1), (2, 3), (3, 1), (3, 2), (3, 3)]


def test_a_re_export_that_inserts_a_row_and_renumbers_is_plain(site):
    renumbered = "".join(
        delivery(number, farmer=farmer, kg=farmer) for number, farmer in enumerate([10, 15, 20, 30], 1)
    )
    first = "".join(delivery(number, farmer=farmer, kg=farmer) for number, farmer in enumerate([10, 20, 30], 1))
    assert [row[1:3] for row in mill(site, ("a.csv", first), ("a-corrected.csv", renumbered))] == [
        (1, 10),
        (2, 15),
        (3, 20),
        (4, 30),
    ]


@pytest.mark.parametrize("spoilt", [delivery(2, kg="x"), "2,Farmer 2,1000,15,A,5000,2025-03-01,07:02,one too many\n"])
@pytest.mark.long
def test_a_rejected_row_protects_its_record_until_it_is_deleted(site, spoilt):
    staged = mill(site, ("a.csv", deliveries([1, 2, 3, 4])), ("a.csv", delivery(1) + spoilt + deliveries([3, 4])))
    assert [row[1] for row in staged] == [1, 2, 3, 4]
    assert site.rows("select source_line, kept from err_mill1_daily") == [(3, False)]
    assert [row[1] for row in mill(site, ("a.csv", deliveries([1, 3, 4])))] == [1, 3, 4]


def test_a_patch_closes_the_errors_that_it_mends_and_no_others(site):
    lines = deliveries(range(1, 6)) + delivery(6, kg="x") + delivery(7, kg="x") + "8,Farmer 8,1000\n"
    assert len(mill(site, ("a.csv", lines), ("a-corrected.csv", deliveries([6, 8])))) == 7
    assert site.column("select source_line from err_mill1_daily") == [8]


def test_a_file_saved_again_lists_an_error_once_and_closes_those_that_it_drops(site):
    lines = delivery(1) + delivery(2, kg="x") + "rubbish\n"
    mill(site, ("a.csv", lines), ("a.csv", lines + delivery(3)))
    assert site.rows("select source_version, source_line from err_mill1_daily order by all") == [(2, 3), (2, 4)]
    mill(site, ("a.csv", deliveries([1, 3])))
    assert site.rows("from err_mill1_daily") == []


def test_a_correction_belongs_to_the_saving_whose_days_it_shares(site):
    days = [("today.csv", deliveries([1, 2], day, kg=day)) for day in (1, 2, 3)]
    assert [row[3] for row in mill(site, *days, ("today-corrected.csv", deliveries([1, 2], 2, kg=9)))] == [
        1,
        1,
        9,
        9,
        3,
        3,
    ]


@pytest.mark.parametrize("width", [3, 10])
@pytest.mark.parametrize("withdraws", ["by file", "by period"])
@pytest.mark.long
def test_a_correction_of_a_moving_window_leaves_the_days_before_it(site, withdraws, width):
    def window(first, amount=1):
        rows = (f"2025-03-{day:02},item {day},{amount if day == 3 else 1}\n" for day in range(first, first + width))
        return "date,item,amount\n" + "".join(rows)

    columns = '[Day("date"), Text("item"), Exact("amount")]'
    site.declare(f'Feed("sales", "Sales.", columns={columns}, day="date", withdraws="{withdraws}")')
    site.load("shop/sales", ("latest.csv", window(1)), ("latest.csv", window(2)))
    if site.held():
        site.answer("merge")
    site.load("shop/sales", ("latest-corrected.csv", window(2, amount=50)))
    assert (site.held(), site.rows("select count(*), sum(amount) from stg_sales")) == ([], [(width + 1, width + 50)])


def test_a_row_deleted_from_the_original_goes_from_its_correction_too(site):
    corrected = delivery(1, kg=5) + deliveries([2, 3, 4])
    staged = mill(
        site, ("a.csv", deliveries([1, 2, 3, 4])), ("a-corrected.csv", corrected), ("a.csv", deliveries([1, 2, 4]))
    )
    assert [row[1::2] for row in staged] == [(1, 5), (2, 1000), (4, 1000)]


def test_a_row_that_a_correction_withdrew_stays_out_when_the_original_grows(site):
    files = (
        ("a.csv", deliveries([1, 2, 3, 4])),
        ("a-corrected.csv", deliveries([1, 3, 4])),
        ("a.csv", deliveries(range(1, 6))),
    )
    assert [row[1] for row in mill(site, *files)] == [1, 3, 4, 5]


def test_a_late_original_that_raises_a_question_is_the_one_that_is_held(site):
    mill(site, ("a-corrected.csv", deliveries([1, 2, 3], kg=5)))
    assert len(mill(site, ("a.csv", deliveries(range(1, 7))))) == 3 and site.held() == ["mill/mill1/a.csv"]
    site.answer("merge")
    assert [row[3] for row in site.rows(STAGED)] == [5, 5, 5, 1000, 1000, 1000]


@pytest.mark.long
def test_a_held_saving_outlasts_its_file_and_is_merged_in_its_place(site):
    mill(site, ("a.csv", deliveries([1, 2, 3, 4])), ("a.csv", deliveries([1], kg=7)))
    assert [row[::3] for row in mill(site, ("a.csv", delivery(1, 2, kg=8)))] == [*[(1, 1000)] * 4, (2, 8)]
    site.answer("replace")
    assert [row[::3] for row in site.rows(STAGED)] == [(1, 7), (2, 8)]


@pytest.mark.long
def test_an_answer_can_be_changed_and_taken_back(site):
    mill(site, ("a.csv", deliveries([1, 2, 3, 4])), ("a.csv", deliveries([1], kg=7)))
    site.answer("replace")
    for answer, weights in (("merge", [7, 1000, 1000, 1000]), ("older", [1000] * 4)):
        site.ask("decide", "mill/mill1/a.csv", answer)
        assert [row[3] for row in mill(site)] == weights
    site.home.answers.unlink()
    assert len(mill(site)) == 4 and site.held() == ["mill/mill1/a.csv"]


def test_repeats_and_conflicts_within_a_file(site):
    staged = mill(site, ("a.csv", delivery(1) * 2 + delivery(2, kg=7) + delivery(2, kg=8)))
    assert staged == [(1, 1, 1, 1000), (1, 2, 2, 8)]
    assert site.rows("select source_line, reason from old_mill1_daily") == [(3, "repeats line 2")]
    [(text, reason)] = site.rows("select source_text, reason from err_mill1_daily")
    assert text == delivery(2, kg=7).strip() and "record_id 2" in reason and "line 5" in reason
    assert mill(site, ("a.csv", delivery(1) + delivery(2, kg=7)))[1][3] == 7 and not site.rows("from err_mill1_daily")


def test_a_stray_copy_undoes_nothing_but_a_correction_can_be_taken_back(site):
    assert mill(site, ("a.csv", delivery(1)), ("b.csv", delivery(1, kg=5)), ("copy.csv", delivery(1)))[0][3] == 5
    assert site.value("select status from raw_files where source_file like '%copy.csv'") == "duplicate"
    assert mill(site, ("a-corrected.csv", delivery(1, kg=6)), ("a-corrected-2.csv", delivery(1)))[0][3] == 1000


def test_a_file_saved_again_with_an_older_time_still_wins(site):
    mill(site, ("a.csv", delivery(1)))
    site.drop("mill/mill1/a.csv", MILL + delivery(1, kg=5), modified=1e9)
    assert mill(site) == [(1, 1, 1, 5)]


@pytest.mark.parametrize(("content", "status"), [("", "discarded"), (MILL, "loaded")])
@pytest.mark.long
def test_a_refused_or_empty_version_leaves_the_one_before_in_force(site, content, status):
    mill(site, ("a.csv", deliveries([1, 2])))
    site.drop("mill/mill1/a.csv", content)
    assert len(mill(site)) == 2
    assert [row[3] for row in mill(site, ("a.csv", deliveries([1, 2], kg=5)))] == [5, 5]
    assert site.column("select status from raw_files order by version") == ["loaded", status, "loaded"]


def test_a_forgotten_file_stays_out_until_its_bytes_change(site):
    mill(site, ("a.csv", deliveries([1, 2, 3])), ("a-corrected.csv", delivery(1, kg=5)))
    site.ask("forget", "mill/mill1/a-corrected.csv")
    assert [row[3] for row in mill(site, ("a-corrected.csv", delivery(1, kg=5)))] == [1000] * 3
    assert [row[3] for row in mill(site, ("a-corrected.csv", deliveries([1, 2, 3], kg=6)))] == [6] * 3


def test_a_correction_still_finds_its_file_after_that_is_renamed(site):
    honey(site, ("buzi.csv", "Ana,2024-03-05,4,A,900\n"), ("buzi-corrected.csv", "Ana,2024-03-05,5,A,990\n"))
    (folder := site.home.materials / "honey/harvest-data").joinpath("buzi.csv").rename(folder / "buzi 2024.csv")
    site.build()
    assert (site.rows(HARVESTS), site.held()) == ([("Ana", 5, 5)], [])


def test_a_patch_that_fits_two_records_is_asked_about(site):
    sheet = "Ana,2024-03-05,4,A,900\nAna,2024-03-05,20,B,4000\nRui,2024-03-06,1,A,9\n"
    assert len(honey(site, ("buzi.csv", sheet), ("later/buzi-corrected.csv", "ana,2024-03-05,21,B,4000\n"))) == 3
    assert site.held() == ["honey/harvest-data/later/buzi-corrected.csv"]


def test_receipts_decide_before_names_and_dates(site):
    sheet = "".join(f"Ana,2024-03-05,{n},A,9,R{n}\n" for n in (1, 2, 3))
    files = ("buzi.csv", sheet), ("buzi-corrected.csv", "Anna,2024-03-06,9,A,9,r1\n")
    assert [row[2] for row in honey(site, *files, header=HONEY[:-1] + ",receipt_no\n")] == [2, 3, 9]


def test_a_new_year_under_an_old_name_is_not_taken_for_a_correction_by_its_receipts(site):
    years = [
        ("buzi.csv", f"{name},{year}-03-05,{year - 2020},A,9,R1\n") for name, year in (("Ana", 2024), ("Rui", 2025))
    ]
    assert honey(site, *years, header=HONEY[:-1] + ",receipt_no\n") == [("Ana", 5, 4)]
    site.answer("add")
    assert site.rows(HARVESTS) == [("Ana", 5, 4), ("Rui", 5, 5)]


def test_a_correction_under_a_copy_s_name_corrects_the_original(site):
    first, edited = "Ana,2024-03-05,4,A,900\n", "Ana,2024-03-05,5,A,900\n"
    assert honey(site, ("sheet.csv", first), ("buzi.csv", first), ("buzi-corrected.csv", edited)) == [("Ana", 5, 5)]


def test_a_copy_with_the_same_time_leaves_the_original_in_force(site):
    for name in ("Copy of buzi.csv", "buzi.csv"):
        site.drop(f"honey/harvest-data/{name}", HONEY + "Ana,2024-03-05,4,A,900\n", modified=1.7e9)
    site.build("honey")
    assert site.column("select collection_point from stg_harvests") == ["Buzi"]


def test_with_never_every_version_merges(site):
    site.declare('Feed("log", "A log.", withdraws="never", columns=[Text("item"), Exact("amount")])')
    site.load("shop/log", ("a.csv", "item,amount\na,1\na,1\nb,2\n"), ("a.csv", "item,amount\na,1\nc,3\n"))
    site.load("shop/log", ("a.csv", "item,amount\nb,2\nd,4\n"))
    assert site.column("select item from stg_log order by 1") == ["a", "a", "b", "c", "d"]


def test_stops_that_share_a_start_are_all_kept_and_one_with_an_end_closes_the_open_one(site):
    def stop(day, end=""):
        return f"T1,2024-01-0{day} 01:00,{end and f'2024-01-0{day} {end}:00'},unscheduled,,\n"

    site.drop("wind/turbines/t.csv", REGISTER)
    site.drop("wind/scada/a.csv", SCADA + hourly("T1", "2024-01-01"))
    site.drop(
        "wind/maintenance/a.csv", STOPS + stop(1, "02") + stop(1, "03") + stop(2) + stop(3) + stop(4) + stop(4, "07")
    )
    site.drop("wind/maintenance/b.csv", STOPS + stop(2, "05"))
    site.load("wind/maintenance", ("a-corrected.csv", STOPS + stop(3, "06")), ("old.csv", STOPS + stop(2) + stop(5)))
    ends = site.rows("select day(start_time), hour(end_time) from stg_maintenance order by all")
    assert (ends, site.held()) == ([(1, 2), (1, 3), (2, 5), (3, 6), (4, 7), (5, None)], [])
    assert site.value("select unscheduled_downtime_hours from fct_turbine_daily") == 2
