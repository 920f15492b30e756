"""The fleet's four exports."""

from pipeline_assets.api import Choice, Code, Day, Feed, Note, Number, Person, Reference, Rule, Same, Text, Time

TURBINE = Reference(
    "turbine_id",
    "The turbine's id in the register. Files may give its serial instead.",
    required=True,
    to="turbines",
    also_by=["manufacturer_serial"],
)
TECHNICIAN = Person(
    "technician_id", "A keyed hash of the technician's name.", headers=["technician_name"], may_be_absent=True
)


def since_commissioning(column: str) -> Rule:
    return Rule(column, f"{column} >= turbines.commissioned_at", "a time no earlier than the turbine's commissioned_on")


TURBINES = Feed(
    "turbines",
    "The turbine register.",
    columns=[
        Code("turbine_id", "The turbine's id.", required=True),
        Code("manufacturer_serial", "Its serial, by which other feeds may name it.", may_be_absent=True),
        Code("farm_id", "Its farm.", required=True),
        Text("farm_name", "The farm's name.", may_be_absent=True),
        Text("turbine_model", "Its model.", may_be_absent=True),
        Number("rated_power_kw", "Its rated power.", unit="kW", required=True, above=0),
        Text("status", "Such as operational or decommissioned.", may_be_absent=True, convert="lower(status)"),
        Day("commissioned_on", "Its first day of service.", may_be_absent=True, any_date_when="true"),
        Text("gearbox_model", "The gearbox.", may_be_absent=True),
        Text("blade_model", "The blades.", may_be_absent=True),
        Text("software_version", "The controller's software.", may_be_absent=True),
        Text("generator_model", "The generator.", may_be_absent=True),
        Time(
            "commissioned_at",
            "The start of that day, in UTC.",
            derive="timezone('UTC', timezone($timezone, commissioned_on::timestamp))",
        ),
    ],
    key=["turbine_id"],
)

SCADA = Feed(
    "scada",
    "Each turbine's readings, in UTC and metres a second.",
    columns=[
        TURBINE,
        Code("farm_id", "The turbine's farm in the register.", may_be_absent=True, convert="turbines.farm_id"),
        Time(
            "timestamp", "The start of the reading's interval, in UTC.", required=True, utc=True, interval_seconds=600
        ),
        Number("power_output_kw", "Mean power.", unit="kW", required=True),
        Number(
            "wind_speed_ms",
            "Wind speed at the nacelle. Farms in knots_farms report knots.",
            unit="m/s",
            min=0,
            max=75,
            may_be_absent=True,
            convert="if(list_contains($knots_farms, turbines.farm_id), wind_speed_ms * 1852 / 3600, wind_speed_ms)",
        ),
        Number("rotor_rpm", "Rotor speed.", unit="rpm", min=0, max=40, may_be_absent=True),
        Number("nacelle_temp_c", "Temperature in the nacelle.", unit="°C", min=-50, max=120, may_be_absent=True),
        Number("ambient_temp_c", "Temperature of the air outside.", unit="°C", min=-60, max=60, may_be_absent=True),
        Number("pitch_angle", "The blades' pitch.", unit="°", min=-180, max=180, may_be_absent=True),
        Number(
            "yaw_direction",
            "The way that the nacelle faces. Files may count from -180: -90 is staged as 270.",
            unit="°",
            min=0,
            max=360,
            may_be_absent=True,
            convert="if(yaw_direction >= -180 and yaw_direction < 0, yaw_direction + 360, yaw_direction)",
        ),
        Day("reading_date", "The reading's day, in UTC.", derive="timestamp::date"),
    ],
    rules=[
        Rule(
            "power_output_kw",
            "power_output_kw * 10 between -turbines.rated_power_kw and 13 * turbines.rated_power_kw",
            "-10% to 130% of the turbine's rated power",
        ),
        since_commissioning("timestamp"),
    ],
    rolling=True,
    key=["turbine_id", "timestamp"],
    day="reading_date",
    arrives="daily",
)

COMPONENT_CHANGES = Feed(
    "component-changes",
    "The log of parts and software that were changed.",
    columns=[
        TURBINE,
        Time("change_date", "When the change took effect, in UTC.", required=True, utc=True),
        Choice(
            "component_type", "What was changed.", required=True, values=["gearbox", "blade", "software", "generator"]
        ),
        Text("old_value", "What the log says it was.", may_be_absent=True),
        Text("new_value", "What it became.", required=True),
        TECHNICIAN,
        Day("change_day", "The change's day, in UTC.", derive="change_date::date"),
    ],
    rules=[since_commissioning("change_date")],
    key=["turbine_id", "change_date", "component_type"],
    day="change_day",
    dates_get_fixed=True,
)

PLANNED = "maintenance_type = 'scheduled'"
MAINTENANCE = Feed(
    "maintenance",
    "The log of stops for maintenance. Scheduled ones may lie in the future.",
    columns=[
        TURBINE,
        Time("start_time", "When the stop began, in UTC.", required=True, utc=True, any_date_when=PLANNED),
        Time(
            "end_time", "When it ended, in UTC. Empty while it is open.", strict=True, utc=True, any_date_when=PLANNED
        ),
        Choice("maintenance_type", "Whether it was planned.", required=True, values=["scheduled", "unscheduled"]),
        TECHNICIAN,
        Note("notes", "The technician's notes.", may_be_absent=True),
        Day("start_date", "The day that it began, in UTC.", derive="start_time::date"),
    ],
    rules=[
        since_commissioning("start_time"),
        Rule("end_time", "end_time >= start_time", "a time no earlier than start_time"),
    ],
    key=["turbine_id", "start_time", "maintenance_type"],
    closed_by="end_time",
    restated_by=[Same(["turbine_id", "start_time", "end_time"])],  # A later log may give a stop another type.
    day="start_date",
)
