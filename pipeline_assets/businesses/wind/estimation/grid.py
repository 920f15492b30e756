"""A farm's readings as arrays, with a row for each slot of time and a column for each turbine."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from pipeline_assets.api import Warehouse

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Headings = NDArray[np.complex128]
"""Directions as unit vectors, so that they can be averaged across north. Zero where there is none."""

HOUR, DAY = 3_600, 86_400

_SLOTS = """
select
    epoch_ms(timestamp) // (1000 * $2) * $2 as second,
    place,
    if(min(power_output_kw) > 0, avg(power_output_kw) / any_value(rated_power_kw), null) as power,
    coalesce(avg(cos(radians(yaw_direction))), 0) as north,
    coalesce(avg(sin(radians(yaw_direction))), 0) as east,
    avg(ambient_temp_c) as temperature
from stg_scada
join (
    select turbine_id, rated_power_kw, list_position($1, turbine_id) - 1 as place
    from dim_turbine
    where list_contains($1, turbine_id)
) using (turbine_id)
where reading_date between $3 and $4
    and list_contains($1, stg_scada.turbine_id)  -- The join alone would leave the scan to read the whole fleet.
group by second, place
"""
_STOPS = """
select list_position($1, turbine_id) - 1, epoch(start_time), coalesce(epoch(end_time), 'infinity')
from stg_maintenance
where list_contains($1, turbine_id)
"""


@dataclass(frozen=True)
class Grid:
    turbines: Sequence[str]
    seconds: Integers
    """When each slot starts, since 1970."""
    power: Floats
    """As a share of rated power. NaN unless the turbine produced throughout, with no stop in the log."""
    yaw: Headings
    temperature: Floats

    def take(self, slots: Flags, turbines: Sequence[str]) -> "Grid":
        columns = [self.turbines.index(turbine) for turbine in turbines]
        cells = np.ix_(slots, np.array(columns))
        return Grid(turbines, self.seconds[slots], self.power[cells], self.yaw[cells], self.temperature[cells])


def read_grid(warehouse: Warehouse, turbines: list[str], first: date, last: date, slot_seconds: int = HOUR) -> Grid:
    slots = warehouse.frame(_SLOTS, turbines, slot_seconds, first, last)
    seconds = slots["second"].unique().sort().to_numpy()
    cells = np.searchsorted(seconds, slots["second"].to_numpy()), slots["place"].to_numpy()
    power, temperature = np.full((2, len(seconds), len(turbines)), np.nan)
    yaw = np.zeros(power.shape, complex)
    power[cells], temperature[cells] = slots["power"].to_numpy(), slots["temperature"].to_numpy()
    yaw[cells] = slots["north"].to_numpy() + 1j * slots["east"].to_numpy()
    for place, start, end in warehouse.tuples(_STOPS, turbines):
        power[slice(*np.searchsorted(seconds, [start - slot_seconds + 1, end])), place] = np.nan
    return Grid(turbines, seconds, power, yaw, temperature)


def mean_of_known(values: Floats) -> Floats:
    """Each row's mean without its NaNs. Unlike numpy's, it doesn't warn of a row that has nothing else."""
    count = np.isfinite(values).sum(axis=1)
    return np.where(count > 0, np.nansum(values, axis=1) / np.maximum(count, 1), np.nan)
