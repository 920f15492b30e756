"""A synthetic spring on six farms, hourly. DK01-T02's new blades gain `BLADE_GAIN`; no other change gains anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

BLADE_GAIN = 0.035
BLADE_CHANGE = datetime(2024, 3, 15)
START, DAYS = datetime(2024, 2, 1), 88
FARMS = {"DK-01": 5, "DK-02": 3, "DK-03": 3, "DK-04": 3, "DE-01": 3, "DE-02": 3}

CHANGES = """\
turbine_id,change_date,component_type,old_value,new_value,technician_name
DK02-T01,2024-03-04,software,v3.0,v3.1,Sample Technician A
DK01-T02,2024-03-15,blade,LM 40.3,LM 43.2,Sample Technician B
SN-V110-2815,2024-03-20,gearbox,GB-100,GB-200,Sample Technician C
DK03-T03,2024-04-22,generator,GEN-A,GEN-B,Sample Technician A
DK04-T01,2024-04-02,tower,T-80,T-94,Sample Technician B
"""
STOPS = [
    ("DK01-T04", datetime(2024, 2, 12, 22), 30, "unscheduled"),
    ("DK02-T02", datetime(2024, 2, 27, 6), 75, "unscheduled"),
    ("DK01-T02", BLADE_CHANGE + timedelta(hours=6), 12, "scheduled"),
    ("SN-V110-2815", datetime(2024, 3, 18, 14), 52, "unscheduled"),
    ("DK04-T03", datetime(2024, 4, 3, 8), 6, "scheduled"),
    ("DK03-T01", datetime(2024, 4, 16, 3), 19, "unscheduled"),
]
SILENT = {("DK04-T01", 33), ("DK04-T01", 34), ("DE02-T02", 70)}
BAD_READINGS = {
    9: "DK01-T01,DK-01,2024-02-10T05:30:00Z,ERR,7.1,11.0,31.2,0.0,210",
    23: "DK09-T01,DK-09,2024-02-24T05:00:00Z,812.0,8.4,12.1,30.0,0.0,190",
    37: "DK02-T03,DK-02,2024-03-09T25:00:00Z,655.3,7.9,11.4,29.5,0.0,175",
    51: "DK03-T02,DK-03,2024-03-23T11:30:00Z,99999,9.2,13.0,33.1,0.0,240",
    65: "DK04-T02,DK-04,2024-04-06T17:3",
}


@dataclass(frozen=True)
class _Turbine:
    id: str
    serial: str
    farm: str
    rated_kw: int
    exposure: float

    @property
    def reported_as(self) -> str:
        return self.serial if self.farm.startswith("DE") else self.id


def files() -> Iterator[tuple[str, str]]:
    random = Random(2)
    places = [(farm, number) for farm, size in FARMS.items() for number in range(1, size + 1)]
    fleet = [
        _Turbine(
            f"{farm.replace('-', '')}-T{n:02}",
            f"SN-V110-{2801 + at}",
            farm,
            2200 if "DE" in farm else 2000,
            random.uniform(0.96, 1.04),
        )
        for at, (farm, n) in enumerate(places)
    ]
    yield "turbines/turbines.csv", _register(fleet)
    yield "component-changes/component-changes.csv", CHANGES
    yield "maintenance/maintenance-log.csv", _maintenance()
    weather = dict.fromkeys(FARMS, 0.0)
    for day in range(DAYS):
        lines = [
            "turbine_id,farm_id,timestamp,power_output_kw,wind_speed_ms,rotor_rpm,nacelle_temp_c,pitch_angle,yaw_direction"
        ]
        for hour in range(24):
            at, front = START + timedelta(day, hours=hour), random.gauss(0, 0.8)
            weather = {farm: 0.92 * level + front + random.gauss(0, 0.4) for farm, level in weather.items()}
            lines += [
                _reading(random, turbine, at, 8 + weather[turbine.farm])
                for turbine in fleet
                if (turbine.id, day) not in SILENT
            ]
        if day == 44:
            lines[30] = lines[30].rpartition(",")[0] + ",999"
        lines += [BAD_READINGS[day]] if day in BAD_READINGS else []
        yield f"scada/scada-{START + timedelta(day):%Y-%m-%d}.csv", "\n".join(lines) + "\n"


def _reading(random: Random, turbine: _Turbine, at: datetime, farm_wind: float) -> str:
    wind = max(0.2, farm_wind * turbine.exposure + random.gauss(0, 0.15))
    share = min(1, max(0, (wind**3 - 27) / 1701))
    if turbine.id == "DK01-T02" and at >= BLADE_CHANGE:
        share *= 1 + BLADE_GAIN
    if any(
        name == turbine.reported_as and start <= at < start + timedelta(hours=hours) for name, start, hours, _ in STOPS
    ):
        share = 0
    shown_wind = wind * 3600 / 1852 if turbine.farm.startswith("DE") else wind
    temperature = "" if random.random() < 0.02 else f"{18 + 22 * share + random.gauss(0, 1.5):.1f}"
    return (
        f"{turbine.reported_as},{turbine.farm},{at:%Y-%m-%dT%H:%M:%SZ},{turbine.rated_kw * share:.1f},{shown_wind:.1f},"
        f"{(8 + 7 * share) * (share > 0):.1f},{temperature},{random.uniform(0, 2):.1f},{random.randint(200, 280)}"
    )


def _register(fleet: list[_Turbine]) -> str:
    header = "turbine_id,manufacturer_serial,farm_id,farm_name,turbine_model,rated_power_kw,status,commissioned_on,"
    header += "gearbox_model,blade_model,software_version,generator_model\n"
    return header + "".join(
        f"{t.id},{t.serial},{t.farm},Sample farm {t.farm},V110-{t.rated_kw},{t.rated_kw},operational,2020-06-01,"
        "GB-100,LM 40.3,v3.0,GEN-A\n"
        for t in fleet
    )


def _maintenance() -> str:
    lines = [
        f"{name},{start},{start + timedelta(hours=hours)},{kind},Sample Technician A,Sample note\n"
        for name, start, hours, kind in STOPS
    ]
    backwards = "DK02-T01,2024-04-10 09:00:00,2024-04-09 15:00:00,scheduled,Sample Technician C,Sample note\n"
    return "".join(["turbine_id,start_time,end_time,maintenance_type,technician_name,notes\n", *lines, backwards])
