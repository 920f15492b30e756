"""Each turbine's yaw offset from its farm's north, in spells between jumps."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from pipeline_assets.api import Row, Warehouse

from .estimation.northing import yaw_offsets

_HEADINGS = """
select farm_id, turbine_id, reading_date, yaw_north, yaw_east
from int_turbine_comparisons join dim_turbine using (turbine_id)
where yaw_north is not null
"""


def compute(warehouse: Warehouse) -> Iterator[Row]:
    for (farm_id,), farm in warehouse.frame(_HEADINGS).group_by("farm_id"):
        days, row = np.unique(farm["reading_date"].to_numpy(), return_inverse=True)
        turbines, column = farm["turbine_id"].unique().sort(), farm["turbine_id"].rank("dense").to_numpy() - 1
        headings = np.zeros((len(days), len(turbines)), complex)
        headings[row, column] = farm["yaw_north"].to_numpy() + 1j * farm["yaw_east"].to_numpy()
        for turbine_id, offsets in zip(turbines, yaw_offsets(headings).T, strict=True):
            is_known = np.isfinite(offsets)
            known, dates = offsets[is_known], days[is_known]
            starts = np.flatnonzero(np.diff(known, prepend=np.inf))
            for start, end in pairwise([*starts, len(known)]):
                yield {
                    "turbine_id": turbine_id,
                    "farm_id": farm_id,
                    "first_date": dates[start].item(),
                    "last_date": dates[end - 1].item(),
                    "offset_deg": round(known[start], 1),
                    "jump_deg": round((known[start] - known[start - 1] + 180) % 360 - 180, 1) if start else None,
                }
