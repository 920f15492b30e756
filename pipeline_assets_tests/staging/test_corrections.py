import pytest

from pipeline_assets_tests.site import CHANGES, HONEY, MILL, REGISTER, SCADA, deliveries, delivery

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


def warned(site, *words):
    return any(all(word in message for word in words) for message in site.messages("plain_corrections"))


def test_a_corrected_name_beats_a_newer_file_and_a_higher_number_beats_that(site):
    files = [("a_Corrected-2.csv", delivery(1, kg=3)), ("a corrected.csv", deliveries([1, 2], kg=2))]
    assert mill(site, *files, ("b.csv", deliveries([1, 2, 3, 4, 5], kg=1)))[0] == (1, 1, 1, 3)
    assert warned(site, "b.csv is newer", "a corrected.csv", "2 records")


@pytest.mark.parametrize(("restated", "left"), [(2, [1, 2, 3, 4, 5, 6]), (3, [1, 2, 3])])
def test_only_half_or_more_withdraws(site, restated, left):
    staged = mill(site, ("a.csv", deliveries(range(1, 7))), ("a-corrected.csv", deliveries(range(1, restated + 1))))
    assert [row[1] for row in staged] == left
    assert warned(site, "3 records", "withdrawn") == (restated == 3)


def test_half_is_judged_day_by_day(site):
    week = deliveries([1, 2], day=1) + deliveries([1, 2, 3], day=2) + deliveries([1, 2, 3], day=3)
    staged = mill(site, ("a.csv", week), ("a-corrected.csv", delivery(1, 1) + delivery(1, 2)))
    assert [row[0] for row in staged] == [1, 2, 2, 2, 3, 3, 3]


def test_half_counts_records_that_a_patch_has_since_replaced(site):
    files = [("a.csv", deliveries(range(1, 11))), ("overlap.csv", deliveries(range(1, 9), kg=900))]
    assert len(mill(site, *files, ("a-corrected.csv", delivery(9, kg=5)))) == 10


def test_a_renumbered_record_replaces_by_farmer_and_time(site):
    staged = mill(site, ("a.csv", deliveries([1, 2, 3])), ("b.csv", delivery(7, kg=5, farmer=2)))
    assert staged == [(1, 1, 1, 1000), (1, 3, 3, 1000), (1, 7, 2, 5)]


def test_a_key_that_now_names_another_delivery_gets_a_warning(site):
    assert mill(site, ("a.csv", delivery(1)), ("b.csv", delivery(1, farmer=9))) == [(1, 1, 9, 1000)]
    assert warned(site, "a.csv", "b.csv", "another farmer_name and intake_time")


@pytest.mark.parametrize("spoilt", [delivery(2, kg="x"), "2,Farmer 2,1,000,15,A,5,2025-03-01,\n"])
def test_a_rejected_record_saves_the_one_that_it_restates(site, spoilt):
    staged = mill(site, ("a.csv", deliveries([1, 2, 3, 4])), ("a-corrected.csv", delivery(1) + spoilt + delivery(3)))
    assert [row[1] for row in staged] == [1, 2, 3]
    assert site.rows("select source_line, kept from err_mill1_daily") == [(3, False)]


def test_a_patch_closes_the_errors_that_it_mends_and_no_others(site):
    lines = deliveries([1, 2, 3, 4]) + delivery(5, kg="x") + delivery(6, kg="x") + "7,Farmer 7,10\n"
    assert len(mill(site, ("a.csv", lines), ("a-corrected.csv", deliveries([5, 7])))) == 6
    assert site.column("select source_line from err_mill1_daily") == [7]


def test_a_file_saved_again_lists_an_error_once(site):
    lines = delivery(1) + delivery(2, kg="x") + "rubbish\n"
    mill(site, ("a.csv", lines), ("a.csv", lines + delivery(3)))
    assert site.rows("select source_version, source_line from err_mill1_daily order by all") == [(2, 3), (2, 4)]


def test_a_rolling_window_keeps_what_rolls_off(site):
    first, second = deliveries([1, 2], 1) + deliveries([1, 2], 2), delivery(2, 2) + deliveries([1, 2], 3)
    assert len(mill(site, ("last.csv", first), ("last.csv", second), ("last.csv", second + delivery(3, 3)))) == 7


def test_a_date_put_right_stands_only_in_a_re_export(site):
    whole = ("a.csv", deliveries([1, 2], 12)), ("a-corrected.csv", deliveries([1, 2], 2))
    patch = ("b.csv", deliveries([1, 2, 3], 20)), ("b-corrected.csv", delivery(1, 21))
    assert [row[0] for row in mill(site, *whole, *patch)] == [2, 2, 20, 20, 20, 21]
    assert warned(site, "2 records of mill/mill1/a.csv", "date put right")
    assert warned(site, "1 record of mill/mill1/b-corrected.csv added")


def test_repeats_and_conflicts_within_a_file(site):
    assert mill(site, ("a.csv", delivery(1) * 2 + delivery(2, kg=7) + delivery(2, kg=8))) == [
        (1, 1, 1, 1000),
        (1, 2, 2, 8),
    ]
    assert site.rows("select source_line, reason from old_mill1_daily") == [(3, "repeats line 2")]
    [(text, reason)] = site.rows("select source_text, reason from err_mill1_daily")
    assert text == delivery(2, kg=7).strip() and "record_id 2" in reason and "line 5" in reason


def test_a_stray_copy_undoes_nothing_but_a_correction_can_be_taken_back(site):
    assert mill(site, ("a.csv", delivery(1)), ("b.csv", delivery(1, kg=5)), ("copy.csv", delivery(1)))[0][3] == 5
    assert site.value("select status from raw_files where source_file like '%copy.csv'") == "duplicate"
    assert mill(site, ("a-corrected.csv", delivery(1, kg=6)), ("a-corrected-2.csv", delivery(1)))[0][3] == 1000


def test_a_file_saved_again_with_an_older_time_still_wins(site):
    mill(site, ("a.csv", delivery(1)))
    site.drop("mill/mill1/a.csv", MILL + delivery(1, kg=5), modified=1e9)
    assert mill(site) == [(1, 1, 1, 5)]


def test_a_refused_version_leaves_the_one_before_in_force(site):
    mill(site, ("a.csv", delivery(1)))
    site.drop("mill/mill1/a.csv", "")
    assert mill(site) == [(1, 1, 1, 1000)] and "empty" in site.messages("files_readable")[0]
    mill(site, ("a.csv", delivery(1)))
    assert site.column("select status from raw_files order by version") == ["loaded", "discarded"]


def test_a_forgotten_file_stays_out_until_its_bytes_change(site):
    mill(site, ("a.csv", deliveries([1, 2])), ("a-corrected.csv", delivery(1, kg=5)))
    site.ask("forget", "mill/mill1/a-corrected.csv")
    assert [row[3] for row in mill(site, ("a-corrected.csv", delivery(1, kg=5)))] == [1000, 1000]
    assert [row[3] for row in mill(site, ("a-corrected.csv", deliveries([1, 2], kg=6)))] == [6, 6]


def test_of_two_alike_the_nearer_is_replaced_with_a_warning(site):
    sheet = "Ana,2024-03-05,4,A,900\nAna,2024-03-05,20,B,4000\nRui,2024-03-06,1,A,9\n"
    staged = honey(site, ("buzi.csv", sheet), ("later/buzi-corrected.csv", "ana,2024-03-05,21,B,4000\n"))
    assert staged == [("Ana", 5, 4), ("Rui", 6, 1), ("ana", 5, 21)]
    assert warned(site, "buzi-corrected.csv", "most alike")


def test_receipts_decide_before_names_and_dates(site):
    sheet = "".join(f"Ana,2024-03-05,{n},A,9,R{n}\n" for n in (1, 2, 3))
    patch = "Anna,2024-03-06,9,A,9,r1\nAna,2024-03-05,7,A,9,R7\n"
    staged = honey(site, ("buzi.csv", sheet), ("buzi-corrected.csv", patch), header=HONEY[:-1] + ",receipt_no\n")
    assert [row[2] for row in staged] == [2, 3, 7, 9]


def test_sheets_of_different_names_never_restate_each_other(site):
    assert len(honey(site, ("buzi.csv", "Ana,2024-03-05,4,A,900\n"), ("dondo.csv", "Ana,2024-03-05,5,A,900\n"))) == 2


def test_a_sheet_that_began_as_a_copy_is_not_a_version_of_the_original(site):
    first, edited = "Ana,2024-03-05,4,A,900\n", "Ana,2024-03-05,5,A,900\n"
    assert len(honey(site, ("buzi.csv", first), ("dondo.csv", first), ("dondo.csv", edited))) == 2


def test_a_correction_under_a_copy_s_name_corrects_the_original(site):
    first, edited = "Ana,2024-03-05,4,A,900\n", "Ana,2024-03-05,5,A,900\n"
    assert honey(site, ("sheet.csv", first), ("buzi.csv", first), ("buzi-corrected.csv", edited)) == [("Ana", 5, 5)]


def test_a_copy_with_the_same_time_leaves_the_original_in_force(site):
    for name in ("Copy of buzi.csv", "buzi.csv"):
        site.drop(f"honey/harvest-data/{name}", HONEY + "Ana,2024-03-05,4,A,900\n", modified=1.7e9)
    site.build("honey")
    assert site.column("select collection_point from stg_harvests") == ["Buzi"]


def test_renaming_a_file_to_corrected_makes_it_win(site):
    assert (
        mill(site, ("a.csv", delivery(1)), ("b.csv", delivery(1, kg=5)), ("a-corrected.csv", delivery(1)))[0][3] == 1000
    )


def test_what_a_misdated_file_overwrote_returns_when_its_date_is_put_right(site):
    misdated, mended = (delivery(1, day, farmer=8) + delivery(2, day, farmer=9) for day in (5, 6))
    assert len(mill(site, ("d5.csv", deliveries([1, 2, 3], 5)), ("d6.csv", misdated))) == 3
    assert [row[::2] for row in mill(site, ("d6-corrected.csv", mended))] == [(5, 1), (5, 2), (5, 3), (6, 8), (6, 9)]


def test_a_renumbered_patch_that_doubles_a_delivery_gets_a_warning(site):
    mill(site, ("a.csv", deliveries([1, 2, 3, 4, 5])), ("a-corrected.csv", delivery(1, farmer=4)))
    assert "may count twice" in site.messages("no_likely_doubles")[0]


def test_bad_lines_that_are_deleted_from_a_file_close(site):
    mill(site, ("a.csv", delivery(1) + deliveries([2, 3], kg="x") + delivery(1, 2, kg="x")), ("a.csv", delivery(1)))
    assert site.rows("from err_mill1_daily") == []


def test_a_reading_is_never_withdrawn_but_a_change_can_be(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    readings = [f"T1,2024-01-01T0{hour}:00Z,1,9\n" for hour in range(3)]
    changes = [f"T1,2024-01-0{day},blade,,LM {day},\n" for day in (1, 2, 3)]
    for suffix, kept in (("", 3), ("-corrected", 2)):
        site.drop(f"wind/scada/a{suffix}.csv", SCADA + "".join(readings[:kept]))
        site.drop(f"wind/component-changes/a{suffix}.csv", CHANGES + "".join(changes[:kept]))
    site.build("wind")
    assert site.rows("select (select count(*) from stg_scada), (select count(*) from stg_component_changes)") == [
        (3, 2)
    ]
