"""Synthetic files of any size. The seed, the shapes and the spellings differ from the samples' and the tests'."""

from datetime import date, timedelta
from pathlib import Path

import duckdb
import xlsxwriter

FIRST_DAY = date(2024, 1, 1)
_NOISE = "create macro noise(a, b, c) as hash(a, b, c, {seed}) / 2 ** 64"

_REGISTER = """
select printf('W%03d', n) as turbine_id, printf('F-%02d', n % 11) as farm_id, 1800 + 400 * (n % 4) as rated_power_kw,
    '2009-05-01' as commissioned_on, 'B-1' as blade_model
from range({turbines}) t(n)"""
_CHANGES = """
select printf('W%03d', n) as turbine_id, date '{first}' + (noise(n, 0, 0) * {days})::int as change_date,
    'blade' as component_type, 'B-2' as new_value
from range({turbines}) t(n) where noise(n, 0, 1) < 0.6"""
_READINGS = """
with weather as (
    select n, timestamp '{day}' + to_minutes(10 * slot) as moment,
        8 + 4 * sin(epoch(moment) / 70000 + n % 11) + 2 * sin(epoch(moment) / 9000) + noise(n, moment, 2) as wind
    from range({turbines}) t(n), range(144) s(slot)
)
select printf('W%03d', n) as turbine_id, printf('F-%02d', n % 11) as farm_id,
    strftime(moment, '%Y-%m-%d %H:%M:%S') as timestamp,
    round((1800 + 400 * (n % 4)) * least(1, greatest(0, (wind ** 3 - 27) / 1700)), 1) as power_output_kw,
    round(wind, 2) as wind_speed_ms, round(6 + wind / 2, 1) as rotor_rpm,
    round(20 + 20 * noise(n, moment, 3), 1) as nacelle_temp_c, round(4 * noise(n, moment, 4), 1) as pitch_angle,
    (359 * noise(n, moment, 5))::int as yaw_direction
from weather order by n, moment"""
_DELIVERIES = """
select n + 1 as record_id, 'Farmer ' || (900 * noise(n, '{day}', {mill}))::int as farmer_name,
    round(200 + 2000 * noise(n, '{day}', 3), 1) as paddy_weight_kg,
    round(12 + 9 * noise(n, '{day}', 4), 1) as moisture_pct,
    'ABC'[n % 3 + 1] as grade, (paddy_weight_kg * 700)::int as price_mmk, '{day}' as mill_date,
    (timestamp '{day} 06:00' + to_seconds(200 * n))::varchar as intake_time
from range(150) t(n)"""
_AS_MILL2 = """
select record_id as id, farmer_name as supplier_name, paddy_weight_kg as weight_kg, moisture_pct as moisture_percent,
    grade as harvest_quality, price_mmk as payment_amount, mill_date as processing_date, intake_time as timestamp
from ({deliveries})"""
_BATCHES = """
select printf('L%d-%s-%03d', n % 3 + 1, strftime(date '{day}', '%Y%m%d'), n // 3) as batch_id, n % 3 + 1 as line_number,
    'polyester' as fabric_type, 'PMS-' || n % 8 as dye_formula,
    round(if(n % 3 = 0, 165, 75) + 20 * noise(n, '{day}', 1), 1) as temperature,
    round(45 + 40 * noise(n, '{day}', 2), 1) as humidity,
    round(2 + 6 * noise(n, '{day}', 3), 2) as chemical_concentration,
    round(2.2 * noise(n, '{day}', 4), 2) as color_match_score, null as pass_fail,
    'OP-' || (6 * noise(n, '{day}', 5))::int as operator_id, timestamp '{day}' + to_seconds(96 * n) as timestamp
from range(891) t(n)"""


class Writer:
    def __init__(self, home: Path, seed: int) -> None:
        self.materials, self.database = home / "materials", duckdb.connect()
        self.database.execute(_NOISE.format(seed=seed))

    def save(self, name: str, query: str, options: str = "") -> Path:
        path = self.materials / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.database.execute(f"copy ({query}) to ? ({options or 'header'})", [str(path)])
        return path

    def fleet(self, turbines: int, days: int) -> None:
        self.save("wind/turbines/register.csv", _REGISTER.format(turbines=turbines))
        self.save("wind/component-changes/log.csv", _CHANGES.format(turbines=turbines, days=days, first=FIRST_DAY))

    def readings(self, turbines: int, day: date, european: bool = False) -> Path:
        query = _READINGS.format(turbines=turbines, day=day)
        if european:
            query = f"""
                select turbine_id, farm_id, strftime(timestamp::timestamp, '%d/%m/%Y %H:%M') as timestamp,
                    replace(columns(* exclude (turbine_id, farm_id, timestamp))::varchar, '.', ',')
                from ({query})"""
        return self.save(f"wind/scada/{day}.csv", query, "delimiter ';'" if european else "")

    def mills(self, day: date) -> None:
        self.save(f"mill/mill1/{day}.csv", _DELIVERIES.format(day=day, mill=1))
        second = _AS_MILL2.format(deliveries=_DELIVERIES.format(day=day, mill=2))
        self.save(f"mill/mill2/{day}.json", second, "format json, array true")

    def batches(self, day: date) -> None:
        self.save(f"textile/batches/{day}.csv", _BATCHES.format(day=day))

    def workbook(self, rows: int) -> None:
        path = self.materials / "honey/harvest-data/buzi.xlsx"
        path.parent.mkdir(parents=True, exist_ok=True)
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["Nome", "Data", "Peso (kg)", "Qualidade", "Preço"])
            for n in range(1, rows + 1):
                day = FIRST_DAY + timedelta(n % 365)
                sheet.write_row(n, 0, [f"Beekeeper {n % 701}", day, 1 + n % 397 / 10, "ABC"[n % 3], n % 9001 + 0.5])


def days(count: int, first: date = FIRST_DAY) -> list[date]:
    return [first + timedelta(offset) for offset in range(count)]
