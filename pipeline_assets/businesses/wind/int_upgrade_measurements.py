"""Measuring each change, farm by farm. A change whose data is as it was keeps its last result."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from itertools import groupby

import numpy as np

from pipeline_assets.api import Row, Warehouse

from .uplift import Floats, Integers, Uplift, comparable, measure

_EPOCH, _DAY = date(1970, 1, 1), 86_400
_LEAST_READINGS_ON_THE_CURVE = 6

# The window reaches 90 days each way, short of the turbine's other changes. It narrows until two neighbours,
# or else one, were not changed in it.
_CHANGES = """
with real_changes as (
    select turbine_id, effective_from as changed_at, effective_from::date as day
    from dim_turbine_configuration
    qualify row_number() over (partition by turbine_id order by effective_from) > 1
),
windows as (
    select changes.turbine_id, change_date, farm_id, reach,
        greatest(change_date::date - reach, max(day + 1) filter (changed_at < change_date)) as first_day,
        least(change_date::date + reach, min(day - 1) filter (changed_at > change_date)) as last_day
    from (select distinct turbine_id, change_date from stg_component_changes) as changes
    join dim_turbine using (turbine_id)
    left join real_changes using (turbine_id), unnest([90, 45, 21]) as reaches(reach)
    group by changes.turbine_id, change_date, farm_id, reach
),
chosen as (
    select *, (
        select coalesce(list(turbine_id order by turbine_id), []) from dim_turbine as neighbour
        where neighbour.farm_id = windows.farm_id and neighbour.turbine_id <> windows.turbine_id and not exists (
            from real_changes where turbine_id = neighbour.turbine_id and day between first_day and last_day
        )
    ) as candidates
    from windows
    qualify row_number() over (
        partition by turbine_id, change_date order by least(len(candidates), 2) desc, reach desc
    ) = 1
),
farm_days as (
    select farm_id, reading_date as day, sum(hash(fct_turbine_daily)) as digest from fct_turbine_daily group by all
),
stops as (select * from stg_maintenance join dim_turbine using (turbine_id))
select *, md5(concat_ws(
    '/', first_day, last_day, candidates::varchar,
    (select sum(digest) from farm_days where farm_id = chosen.farm_id and day between first_day and last_day),
    (select sum(hash(turbine_id, start_time, end_time)) from stops
        where farm_id = chosen.farm_id and start_date <= last_day)
)) as evidence
from chosen
order by farm_id, change_date, turbine_id
"""


@dataclass(frozen=True)
class _Farm:
    """Its readings as grids, with a row per instant and a column per turbine."""

    seconds: Integers
    turbines: list[str]
    rated_kw: Floats
    power: Floats
    wind: Floats


def compute(warehouse: Warehouse) -> Iterator[Row]:
    earlier = {
        (r["turbine_id"], r["change_date"], r["evidence"]): r for r in warehouse.rows("from int_upgrade_measurements")
    }
    for farm_id, changes in groupby(warehouse.rows(_CHANGES), key=lambda change: change["farm_id"]):
        stale = []
        for change in changes:
            if known := earlier.get((change["turbine_id"], change["change_date"], change["evidence"])):
                yield known
            else:
                stale.append(change)
        if stale:
            farm = _read_farm(warehouse, farm_id, min(c["first_day"] for c in stale), max(c["last_day"] for c in stale))
            for change in stale:
                yield {name: change[name] for name in ("turbine_id", "change_date", "evidence")} | _measure(
                    farm, change
                )


def _read_farm(warehouse: Warehouse, farm_id: str, first_day: date, last_day: date) -> _Farm:
    register = warehouse.tuples(
        "select turbine_id, rated_power_kw from dim_turbine where farm_id = ? order by 1", farm_id
    )
    turbines, rated_kw = [row[0] for row in register], np.array([row[1] for row in register])
    readings = warehouse.frame(
        """
        select epoch_ms(timestamp) // 1000 as second, place, power_output_kw, wind_speed_ms
        from stg_scada
        join (
            select turbine_id, row_number() over (order by turbine_id) - 1 as place from dim_turbine where farm_id = $1
        ) using (turbine_id)
        where farm_id = $1 and reading_date between $2 and $3""",
        farm_id,
        first_day,
        last_day,
    )
    seconds = readings["second"].unique().sort().to_numpy()
    cells = np.searchsorted(seconds, readings["second"].to_numpy()), readings["place"].to_numpy()
    power, wind = np.full((2, len(seconds), len(turbines)), np.nan)
    power[cells], wind[cells] = readings["power_output_kw"].to_numpy(), readings["wind_speed_ms"].to_numpy()
    stops = """
        select turbine_id, epoch(start_time), epoch(coalesce(end_time, timestamp '9999-12-31'))
        from stg_maintenance join dim_turbine using (turbine_id) where farm_id = ?"""
    for turbine, start, end in warehouse.tuples(stops, farm_id):
        # The reading in whose interval the stop begins is spoilt too.
        first, after = np.searchsorted(seconds, [start + 1, end])
        power[max(first - 1, 0) : after, turbines.index(turbine)] = np.nan
    return _Farm(seconds, turbines, rated_kw, power / rated_kw, wind)


def _measure(farm: _Farm, change: Row) -> Row:
    if not change["candidates"]:
        return asdict(Uplift(remark="No other turbine of the farm stayed unchanged around it."))
    edges = [(day - _EPOCH).days * _DAY for day in (change["first_day"], change["last_day"] + timedelta(days=1))]
    window = slice(*np.searchsorted(farm.seconds, edges))
    day = farm.seconds[window] // _DAY - (change["change_date"].date() - _EPOCH).days
    own, others = farm.turbines.index(change["turbine_id"]), np.array([*map(farm.turbines.index, change["candidates"])])
    found = comparable(day, farm.power[window, own], farm.power[window][:, others])
    references, power, day = others[found.references], farm.power[window][found.instants], day[found.instants]
    gaps = np.diff(farm.seconds[window][found.instants])
    uplift = measure(day, power[:, own], power[:, references], float(np.median(gaps)) / 3600 if len(gaps) else 1)
    wind = farm.wind[window][found.instants][:, references]
    curve = _power_curve(day, power[:, own] * farm.rated_kw[own], wind) if uplift.uplift_pct is not None else None
    return asdict(uplift) | {"power_curve": curve}


def _power_curve(day: Integers, power_kw: Floats, reference_wind: Floats) -> list[Row]:
    with np.errstate(invalid="ignore"):
        speed = np.round(np.nansum(reference_wind, axis=1) / np.isfinite(reference_wind).sum(axis=1))
    curve = []
    for step in np.unique(speed[np.isfinite(speed)]):
        before, after = power_kw[(speed == step) & (day < 0)], power_kw[(speed == step) & (day > 0)]
        if min(len(before), len(after)) >= _LEAST_READINGS_ON_THE_CURVE:
            curve.append(
                {"wind_speed_ms": step, "before_kw": round(before.mean(), 1), "after_kw": round(after.mean(), 1)}
            )
    return curve
