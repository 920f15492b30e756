"""From a farm's change log to trials: which days judge each change, and which turbines stayed unchanged in them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise, product

import numpy as np

from .grid import DAY, HOUR, Flags, Integers

LEAST_DAYS = 14
_REACHES = [timedelta(days) for days in (365, 180, 90, 45, 21)]
_ENOUGH_REFERENCES = 4
_DRIFT_DAYS = 45  # Past about this many days on a side, drift limits the estimate more than noise does.
_LEAST_SWITCHES = 6
_LONGEST_TURN = timedelta(days=15)
_SHORT_TURN, _SHORT_SLOT = timedelta(hours=4), 600
_ONE_DAY, _QUARTER = timedelta(days=1), timedelta(days=92)


@dataclass(frozen=True)
class Turbine:
    id: str
    first_day: date
    last_day: date
    """Its first and last day of production."""
    changes: Sequence[datetime]
    """When its configuration changed, in order."""
    configurations: Sequence[object]
    """What it was at first, and after each change."""

    def unchanged_around(self, first: datetime, last: datetime) -> tuple[date, date]:
        """The day after its last change before these moments, and the day before its next change after them."""
        earlier = self.changes[: bisect_left(self.changes, first)]
        later = self.changes[bisect_right(self.changes, last) :]
        return earlier[-1].date() + _ONE_DAY if earlier else date.min, later[0].date() - _ONE_DAY if later else date.max

    def was_changed(self, first: datetime, last: datetime) -> bool:
        return bisect_left(self.changes, first) < bisect_right(self.changes, last)


@dataclass(frozen=True)
class Trial:
    turbine_id: str
    switches: Sequence[datetime]
    """The moment of a change, or each moment of a toggle test. The first switches on."""
    first_day: date
    last_day: date
    candidates: Sequence[str]

    @property
    def is_toggle(self) -> bool:
        return len(self.switches) > 1

    @property
    def least_references(self) -> int:
        """With one reference, nothing tells a gain from that turbine's drift. In a toggle test, drift cancels out."""
        return 1 if self.is_toggle else 2

    @property
    def slot_seconds(self) -> int:
        """An hour's mean hides the time that a gust takes to cross the farm, but a quick toggle needs finer slots."""
        return _SHORT_SLOT if self.is_toggle and min(_turns(self.switches)) < _SHORT_TURN else HOUR

    def states(self, seconds: Integers) -> tuple[Flags, Flags]:
        """Which of the slots that start at these times count, and in which the change held."""
        switches = np.array(self.switches, "datetime64[s]").astype(np.int64)
        first, last = np.array([self.first_day, self.last_day], "datetime64[D]").astype(np.int64)
        passed, day = np.searchsorted(switches, seconds, side="right"), seconds // DAY
        if self.is_toggle:
            is_settled = passed == np.searchsorted(switches, seconds + self.slot_seconds)
        else:
            is_settled = day != switches[0] // DAY  # Logs often give the day alone.
        return is_settled & (first <= day) & (day <= last), passed % 2 == 1


def plan(
    farm: Mapping[str, Turbine], turbine_id: str, logged: Sequence[datetime], until: date, by_quarter: bool = False
) -> Iterator[Trial]:
    """A trial for each toggle test of the turbine, and for each other moment in its log. None reads past `until`.

    With `by_quarter`, a change that is a quarter old takes only whole quarters: by then a few more days tell little.
    """
    turbine, toggled = farm[turbine_id], set[datetime]()
    for switches in _toggle_tests(turbine):
        toggled.update(switches)
        longest = max(_turns(switches))
        window = (switches[0] - longest).date(), (switches[-1] + longest).date()
        yield _best_trial(farm, turbine, switches, [window], until)
    for moment in logged:
        if moment not in toggled:
            windows = [(moment.date() - back, moment.date() + on) for back, on in product(_REACHES, repeat=2)]
            quarters, rest = divmod(until - moment.date(), _QUARTER)
            is_waiting = by_quarter and 0 < quarters * _QUARTER.days < _REACHES[0].days
            yield _best_trial(farm, turbine, [moment], windows, until - rest if is_waiting else until)


def _toggle_tests(turbine: Turbine) -> Iterator[Sequence[datetime]]:
    """Runs of changes that go back and forth between two configurations, in short turns."""
    changes, configurations, start = turbine.changes, turbine.configurations, 0
    for end in range(1, len(changes) + 1):
        goes_back = end < len(changes) and configurations[end + 1] == configurations[end - 1]
        if not goes_back or changes[end] - changes[end - 1] > _LONGEST_TURN:
            if end - start >= _LEAST_SWITCHES:
                yield changes[start:end]
            start = end


def _best_trial(
    farm: Mapping[str, Turbine],
    turbine: Turbine,
    switches: Sequence[datetime],
    windows: Sequence[tuple[date, date]],
    until: date,
) -> Trial:
    """A longer window has more days, but fewer neighbours that stayed unchanged in it."""
    day, margin = switches[0].date(), timedelta(0 if len(switches) > 1 else LEAST_DAYS)
    span = switches[0], switches[-1]
    earliest, latest = turbine.unchanged_around(*span)
    earliest, latest = max(earliest, turbine.first_day), min(latest, turbine.last_day, until)
    steady = {
        other.id: other.unchanged_around(*span)
        for other in farm.values()
        if other is not turbine
        and not other.was_changed(*span)
        and other.first_day <= max(day - margin, earliest)
        and other.last_day >= min(day + margin, latest)
    }
    trials = [
        Trial(turbine.id, switches, first, last, [name for name, (a, b) in steady.items() if a <= first and last <= b])
        for first, last in dict.fromkeys((max(first, earliest), min(last, latest)) for first, last in windows)
    ]
    return min(trials, key=_weakness)


def _weakness(trial: Trial) -> tuple[int, float]:
    """How many references it lacks, and then a rough variance of its estimate."""
    day, count = trial.switches[0].date(), len(trial.candidates)
    sides = sum(1 / max(days, 1) for days in ((day - trial.first_day).days, (trial.last_day - day).days))
    noise = 1 + 2 / min(max(count, 1), _ENOUGH_REFERENCES)
    return max(trial.least_references - count, 0), noise * (1 / _DRIFT_DAYS + sides)


def _turns(switches: Sequence[datetime]) -> list[timedelta]:
    return [later - earlier for earlier, later in pairwise(switches)]
