"""Measuring each change, farm by farm. A change whose data is as it was keeps its last result."""

import math
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import date, timedelta
from functools import partial
from hashlib import sha256
from itertools import groupby

from pipeline_assets.api import Row, Warehouse

from .estimation.grid import Grid, read_grid
from .estimation.trials import Trial, Turbine, plan
from .estimation.uplift import Uplift, measure

_TURBINES_A_DAY = 25
_LONGEST_WAIT_DAYS = 28
_TURBINES_A_READING = 60
"""Reading any turbine takes a pass over the whole fleet, so small farms are read together."""
_THREADS = 2

_TURBINES = """
with production as (
    select turbine_id, min(reading_date) as first_day, max(reading_date) as last_day
    from fct_turbine_daily where energy_kwh > 0 group by all
),
versions as (
    select turbine_id, list(effective_from order by effective_from)[2:] as changes,
        list((gearbox_model, blade_model, software_version, generator_model) order by effective_from) as configurations
    from dim_turbine_configuration group by all
),
logs as (select turbine_id, list(distinct change_date) as logged from stg_component_changes group by all)
select farm_id, turbine_id, first_day, last_day, changes, configurations, coalesce(logged, []) as logged
from dim_turbine
join versions using (turbine_id)
left join production using (turbine_id)
left join logs using (turbine_id)
order by farm_id, turbine_id
"""
_DIGESTS = """
select farm_id, list((reading_date, digest))
from (
    select farm_id, reading_date, bit_xor(readings_digest) as digest
    from int_turbine_comparisons join dim_turbine using (turbine_id) group by all
)
group by all
"""


def compute(warehouse: Warehouse) -> Iterator[Row]:
    earlier = {row["evidence"]: row for row in warehouse.rows("from int_upgrade_measurements")}
    fleet, digests = warehouse.rows(_TURBINES), dict(warehouse.tuples(_DIGESTS))
    producing = [row for row in fleet if row["first_day"]]
    yield from (
        {"turbine_id": row["turbine_id"], "change_date": moment} | asdict(Uplift(remark="It has produced nothing yet."))
        for row in fleet
        if not row["first_day"]
        for moment in row["logged"]
    )
    waiting: dict[str, Trial] = {}
    for place, (farm_id, rows) in enumerate(groupby(producing, key=lambda row: row["farm_id"])):
        trials = {_evidence(trial, digests[farm_id]): trial for trial in _trials(list(rows), place, len(producing))}
        yield from (earlier[evidence] for evidence in trials if evidence in earlier)
        waiting |= {evidence: trial for evidence, trial in trials.items() if evidence not in earlier}
        if len(_turbines_of(waiting.values())) >= _TURBINES_A_READING:
            yield from _measured(warehouse, waiting)
            waiting = {}
    yield from _measured(warehouse, waiting)


def last_turn(last_day: date, place: int, fleet_size: int) -> date:
    """Every new day lengthens a year's worth of windows, so the farms of a large fleet take turns to catch up."""
    cycle = min(math.ceil(fleet_size / _TURBINES_A_DAY), _LONGEST_WAIT_DAYS)
    return last_day - timedelta((last_day.toordinal() - place) % cycle)


def _trials(rows: list[Row], place: int, fleet_size: int) -> list[Trial]:
    farm = {
        row["turbine_id"]: Turbine(
            row["turbine_id"], row["first_day"], row["last_day"], row["changes"], row["configurations"]
        )
        for row in rows
    }
    until = last_turn(max(turbine.last_day for turbine in farm.values()), place, fleet_size)
    is_large = fleet_size > _TURBINES_A_DAY
    return [trial for row in rows for trial in plan(farm, row["turbine_id"], row["logged"], until, is_large)]


def _evidence(trial: Trial, digests: list[tuple[date, int]]) -> str:
    data = sum(digest for day, digest in digests if trial.first_day <= day <= trial.last_day)
    return sha256(repr((trial, data)).encode()).hexdigest()[:32]


def _turbines_of(trials: Iterable[Trial]) -> list[str]:
    return sorted({name for trial in trials for name in (trial.turbine_id, *trial.candidates)})


def _measured(warehouse: Warehouse, trials: Mapping[str, Trial]) -> Iterator[Row]:
    """Reads the turbines once for all trials that have one length of slot."""
    for slot_seconds in {trial.slot_seconds for trial in trials.values()}:
        alike = {evidence: trial for evidence, trial in trials.items() if trial.slot_seconds == slot_seconds}
        first, last = min(t.first_day for t in alike.values()), max(t.last_day for t in alike.values())
        grid = read_grid(warehouse, _turbines_of(alike.values()), first, last, slot_seconds)
        with ThreadPoolExecutor(_THREADS) as pool:
            yield from pool.map(partial(_measurement, grid), alike.keys(), alike.values())


def _measurement(grid: Grid, evidence: str, trial: Trial) -> Row:
    counts, is_on = trial.states(grid.seconds)
    uplift = measure(grid.take(counts, [trial.turbine_id, *trial.candidates]), is_on[counts], trial.least_references)
    return asdict(uplift) | {
        "turbine_id": trial.turbine_id,
        "change_date": trial.switches[0],
        "last_switch": trial.switches[-1] if trial.is_toggle else None,
        "measured_from": trial.first_day if uplift.uplift_pct is not None else None,
        "measured_until": trial.last_day if uplift.uplift_pct is not None else None,
        "evidence": evidence,
    }
