from datetime import date, datetime, timedelta

import numpy as np

from pipeline_assets.businesses.wind.estimation.trials import Turbine, plan
from pipeline_assets.businesses.wind.int_upgrade_measurements import last_turn

FIRST, LAST, CHANGE = date(2022, 1, 1), date(2025, 12, 31), datetime(2024, 1, 1)


def trials(own, *neighbours, configurations=None):
    """Each turbine's changes are given in days from CHANGE."""
    farm = {}
    for name, days in zip("ABCDE", (own, *neighbours), strict=False):
        changes = [CHANGE + timedelta(day) for day in days]
        farm[name] = Turbine(name, FIRST, LAST, changes, configurations or range(len(days) + 1))
    return list(plan(farm, "A", farm["A"].changes, LAST))


def reach(trial):
    return (trial.first_day - CHANGE.date()).days, (trial.last_day - CHANGE.date()).days, "".join(trial.candidates)


def test_the_window_is_a_year_each_way_short_of_the_turbine_s_other_changes():
    assert reach(trials([0], [], [])[0]) == (-365, 365, "BC")
    assert reach(trials([0, 100], [], [])[0]) == (-365, 99, "BC")


def test_only_the_side_on_which_a_needed_neighbour_was_changed_narrows():
    assert reach(trials([0], [], [-100], [0.5])[0]) == (-90, 365, "BC")
    assert reach(trials([0], [], [], [], [30])[0]) == (-365, 365, "BCD")


def test_six_switches_back_and_forth_are_one_toggle_test():
    [test, later] = trials([0, 1, 2, 3, 4, 5, 60], [], [2], configurations="xyxyxyxy")
    assert len(test.switches) == 6 and reach(test) == (-1, 6, "B") and not later.is_toggle
    assert len(trials(range(5), [], configurations="xyxyxy")) == 5
    assert len(trials(range(6), [])) == 6


def test_a_quick_toggle_drops_only_the_readings_that_span_a_switch():
    [test] = trials([minutes / 1440 for minutes in range(0, 150, 25)], [], configurations="xyxyxyx")
    counts, is_on = test.states(np.datetime64(CHANGE, "s").astype(int) + 600 * np.arange(6))
    assert counts.tolist() == [True, True, False, True, True, True]
    assert is_on[counts].tolist() == [True, True, False, False, True]


def test_the_farms_of_a_large_fleet_take_turns_and_a_small_one_never_waits():
    assert last_turn(LAST, 3, fleet_size=25) == LAST
    assert sorted((LAST - last_turn(LAST, place, fleet_size=340)).days for place in range(14)) == list(range(14))


def test_in_a_large_fleet_an_older_change_catches_up_by_the_quarter():
    farm = {name: Turbine(name, FIRST, LAST, [CHANGE] * (name == "A"), range(1 + (name == "A"))) for name in "ABC"}
    ends = [
        next(plan(farm, "A", [CHANGE], CHANGE.date() + timedelta(age), True)).last_day for age in (60, 150, 190, 400)
    ]
    assert [(end - CHANGE.date()).days for end in ends] == [60, 92, 184, 365]
