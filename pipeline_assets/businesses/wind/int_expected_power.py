"""What each turbine makes when it runs normally, by its own wind speed and by its neighbours' output.

A quarter is judged by what came before it, so a new day changes no curve, and restates no earlier loss.
"""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from pipeline_assets.api import Row, Warehouse

from .estimation.grid import Floats

_WIND_BINS, _LEVEL_BINS = np.arange(51), np.arange(11)  # Half a metre a second, and a tenth of rated power.
_CUT_IN_BIN = 6

# A turbine learns from its last 90 days of production before the quarter, or from its first 28 if it has fewer.
_QUARTERS = """
with quarters as (
    select distinct turbine_id, farm_id, date_trunc('quarter', reading_date)::date as valid_from
    from fct_turbine_daily
),
producing as (
    select turbine_id, reading_date, row_number() over (partition by turbine_id order by reading_date) as nth
    from fct_turbine_daily
    where energy_kwh > 0
),
reach as (
    select turbine_id, farm_id, valid_from,
        greatest(count(*) filter (reading_date < valid_from), least(count(nth), 28)) as last_nth
    from quarters left join producing using (turbine_id)
    group by all
),
windows as (
    select turbine_id, farm_id, valid_from, min(reading_date) as learnt_from, max(reading_date) as learnt_until
    from reach left join producing using (turbine_id)
    where nth is null or nth between last_nth - 89 and last_nth
    group by all
),
farm_days as (
    select farm_id, reading_date,
        bit_xor(hash(turbine_id, reading_date, rated_power_kw, energy_kwh, avg_wind_speed_ms)) as digest
    from fct_turbine_daily
    group by all
)
select turbine_id, valid_from, (valid_from + interval 3 months)::date - 1 as valid_until, learnt_from, learnt_until,
    concat_ws('/', learnt_from, learnt_until, bit_xor(digest)) as fingerprint
from windows
left join farm_days on farm_days.farm_id = windows.farm_id and reading_date between learnt_from and learnt_until
group by turbine_id, valid_from, learnt_from, learnt_until
order by valid_from, turbine_id
"""

# Medians, so that spells of derating don't drag a curve down. Each hour's first reading is plenty for them.
_MEDIANS = """
with windows as (select unnest($1) as turbine_id, unnest($2) as learnt_from, unnest($3) as learnt_until),
running as (
    select turbine_id, turbines.farm_id, reading_date, date_trunc('hour', timestamp) as hour, wind_speed_ms,
        power_output_kw / rated_power_kw as share
    from stg_scada join int_turbine_periods as turbines using (turbine_id)
    where reading_date between $4 and $5 and 60 * minute(timestamp) < usual_gap_seconds and share > 0.005
),
farms as (select farm_id, hour, sum(share) as total, count(*) as turbines from running group by all),
compared as (
    select turbine_id, share, wind_speed_ms, (total - share) / nullif(turbines - 1, 0) as level
    from running join farms using (farm_id, hour) join windows using (turbine_id)
    where reading_date between learnt_from and learnt_until
),
by_wind as (
    select turbine_id, 'wind' as basis, round(2 * wind_speed_ms) as bin, median(share) as value, count(*) as readings
    from compared group by all
),
by_level as (
    select turbine_id, 'level', round(10 * level), median(share / level), count(*) from compared group by all
)
select turbine_id, basis, list(bin order by bin), list(value order by bin)
from (from by_wind union all from by_level)
where bin is not null and readings >= 3
group by all
"""


def compute(warehouse: Warehouse) -> Iterator[Row]:
    earlier = {_identity(row): row for row in warehouse.rows("from int_expected_power")}
    quarters = warehouse.rows(_QUARTERS)
    yield from (earlier[_identity(row)] for row in quarters if _identity(row) in earlier)
    stale = (row for row in quarters if _identity(row) not in earlier)
    for _, rows in groupby(stale, key=lambda row: row["valid_from"]):
        yield from _learn(warehouse, list(rows))


def _identity(row: Row) -> tuple[object, ...]:
    return row["turbine_id"], row["valid_from"], row["fingerprint"]


def _learn(warehouse: Warehouse, rows: list[Row]) -> Iterator[Row]:
    medians = {}
    if windows := [(row["turbine_id"], row["learnt_from"], row["learnt_until"]) for row in rows if row["learnt_from"]]:
        turbines, starts, ends = map(list, zip(*windows, strict=True))
        found = warehouse.tuples(_MEDIANS, turbines, starts, ends, min(starts), max(ends))
        medians = {(turbine, basis): (bins, values) for turbine, basis, bins, values in found}
    for row in rows:
        by_wind, by_level = (medians.get((row["turbine_id"], basis)) for basis in ("wind", "level"))
        yield {name: row[name] for name in ("turbine_id", "valid_from", "valid_until", "fingerprint")} | {
            "share_by_wind": _rounded(_power_curve(*by_wind)) if by_wind else None,
            "ratio_by_level": _rounded(np.interp(_LEVEL_BINS, *by_level)) if by_level else None,
        }


def _power_curve(bins: list[float], shares: list[float]) -> Floats:
    """It starts at cut-in and never falls. Above the strongest wind seen, it stays as it was there."""
    start = min(_CUT_IN_BIN, bins[0] - 1)
    return np.maximum.accumulate(np.interp(_WIND_BINS, [start, *bins], [0, *shares]))


def _rounded(values: Floats) -> list[float]:
    return [round(value, 4) for value in values.tolist()]
