"""What each driver costs in re-dyes: `fct_quality_drivers`' odds ratios, turned into batches and points."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from pipeline_assets.api import Page, Row, Warehouse

from .fct_quality_drivers import GROUPS, STEPS, compute

Z_95 = NormalDist().inv_cdf(0.975)
NAMES = {
    "operator_id": "Operator {}",
    "time_of_day": "The {} hours",
    "line_number": "Line {}",
    "fabric_type": "Fabric {}",
    "dye_formula": "Formula {}",
    "temperature": "Temperature {} °C",
    "humidity": "Humidity {}%",
    "chemical_concentration": "Concentration {} g/L",
}


@dataclass(frozen=True)
class Cost:
    name: str
    compared_with: str
    batches: int
    failed: int
    log_odds: float
    """How much likelier these batches are to fail than those they are compared with, other things being equal."""
    error: float
    equal: dict[str, Any]
    """SQL that picks the batches out, with its value."""

    @property
    def is_clear(self) -> bool:
        return self.log_odds > Z_95 * self.error

    def extra(self, errors: float = 0) -> float:
        """The re-dyes beyond those that the same batches would have had without it."""
        odds = math.exp(-self.log_odds - errors * self.error) * self.failed
        return self.failed - self.batches * odds / (odds + self.batches - self.failed)


def costs_of(warehouse: Warehouse, period: Page.Period) -> list[Cost]:
    """Of these days alone, the dearest first. The table has the drivers of all days."""
    source = f"(from int_batch_quality where {period.sql('production_date')})"
    is_all = warehouse.value(f"select bool_and({period.sql('production_date')}) from int_batch_quality")
    fitted = warehouse.rows("from fct_quality_drivers") if is_all else compute(warehouse, source)
    drivers = [driver for driver in fitted if (driver.get("ci_low") or 0) > 0]
    costs = [_of_measurement(warehouse, source, driver) for driver in drivers if driver["factor"] in STEPS]
    for factor in GROUPS:
        costs += _of_levels(warehouse, source, factor, [driver for driver in drivers if driver["factor"] == factor])
    return sorted((cost for cost in costs if cost.failed and cost.log_odds > 0), key=lambda cost: -cost.extra())


def _of_levels(warehouse: Warehouse, source: str, factor: str, drivers: list[Row]) -> Iterator[Cost]:
    """Against the level a quarter of the way from best to worst. The best may owe its place to luck, and
    the model's own baseline is the commonest, which may be the worst of all.
    """
    if not drivers:
        return
    effects = {drivers[0]["compared_with"]: (0.0, 0.0)} | {driver["level"]: _effect(driver) for driver in drivers}
    usual = sorted(effects, key=effects.__getitem__)[(len(effects) - 1) // 4]
    counts = f"select {factor}, count(*), count(*) filter (not is_pass) from {source} group by 1 order by 1"
    for level, batches, failed in warehouse.tuples(counts):
        if str(level) in effects:
            (own, own_error), (other, other_error) = effects[str(level)], effects[usual]
            # Two effects share their baseline's error, so adding their variances errs on the wide side.
            error = math.hypot(own_error, other_error)
            name, other_name = (NAMES[factor].format(str(value).replace("_", " ")) for value in (level, usual))
            yield Cost(name, other_name, batches, failed, own - other, error, {factor: level})


def _of_measurement(warehouse: Warehouse, source: str, driver: Row) -> Cost:
    """The batches on the bad side of the median, against the same batches at the median."""
    factor, (slope, error) = driver["factor"], _effect(driver)
    middle = warehouse.value(f"select round(median({factor}), 1) from {source}")
    side, words = (">", "above") if slope > 0 else ("<", "below")
    [(batches, failed, distance)] = warehouse.tuples(f"""
        select count(*), count(*) filter (not is_pass), coalesce(avg(abs({factor} - {middle})), 0)
        from {source} where {factor} {side} {middle}""")
    steps, name = distance / STEPS[factor][0], NAMES[factor].format(f"{words} {middle:g}")
    usual = NAMES[factor].format(f"{middle:g}").partition(" ")[2]
    return Cost(name, usual, batches, failed, abs(slope) * steps, error * steps, {f"{factor} {side} {middle}": True})


def _effect(driver: Row) -> tuple[float, float]:
    """Its log odds, and their standard error."""
    return math.log(driver["odds_ratio"]), math.log(driver["ci_high"] / driver["ci_low"]) / (2 * Z_95)
