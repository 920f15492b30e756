"""The tables that every run builds: the fleet, its history, and what it produced."""

from pipeline_assets.api import Check, Column, Daily, History, MetricTable, Number, Parity, Table, Whole

OLD_VALUES_AGREE = Check(
    "old_values_agree",
    "Each change's old_value is what the history had just before it.",
    """
    select source_file || ' line ' || source_line || ': the old_value of the ' || component_type || ' of '
        || changes.turbine_id || ' contradicts its history. An earlier change may be missing.' as message
    from stg_component_changes as changes
    join dim_turbine_configuration as before
        on before.turbine_id = changes.turbine_id and change_date > effective_from and change_date <= effective_to
    where name_key(old_value) <> name_key(case component_type
        when 'gearbox' then gearbox_model
        when 'blade' then blade_model
        when 'software' then software_version
        else generator_model
    end)
    order by change_date desc, message""",
    blocking=False,
)

TABLES = [
    Table(
        "dim_turbine",
        "Each turbine as the register now has it (Type 1).",
        key=["turbine_id"],
        parity=[Parity(["stg_turbines"])],
    ),
    History(
        "dim_turbine_configuration",
        "Each turbine's parts and software over time (Type 2).",
        entity=["turbine_id"],
        tracked=["gearbox_model", "blade_model", "software_version", "generator_model"],
        version_key="configuration_key",
        parity=[Parity(["stg_turbines"], ours="countif(is_current)")],
        checks=[OLD_VALUES_AGREE],
    ),
    Daily(
        "fct_turbine_performance",
        "Each staged reading, with exactly one configuration: the one in force.",
        day="reading_date",
        view=True,
        columns=[Column("configuration_key", "The version of dim_turbine_configuration in force.", required=True)],
        parity=[Parity(["stg_scada"])],
    ),
    Daily(
        "int_turbine_readings",
        "Each turbine's readings of a day, summed up.",
        key=["turbine_id", "reading_date"],
        day="reading_date",
        columns=[
            Whole("reading_count", "Readings that day.", min=0),
            Number("power_sum_kw", "The sum of their power.", unit="kW"),
            Number("avg_wind_speed_ms", "Their mean wind speed.", unit="m/s"),
            Column("still_in_wind_at", "The times of those with no power in a wind of 5 to 25 m/s."),
            Column("gap_counts", "How often each gap, in seconds, lies between two of them."),
            Number("commonest_gap_seconds", "The commonest gap, and the shorter on a tie.", unit="s"),
        ],
        parity=[Parity(["stg_scada"], ours="sum(reading_count)")],
    ),
    Table(
        "int_turbine_periods",
        "The days over which each turbine is judged.",
        key=["turbine_id"],
        day="first_date",
        until="last_date",
        columns=[
            Column("first_date", "The day of its first reading."),
            Column("last_date", "The day of its farm's last, or of its own once it is decommissioned."),
            Number("usual_gap_seconds", "Its commonest gap over all days, or else ten minutes.", unit="s", above=0),
            Column("has_maintenance_log", "Whether any turbine of its farm has a maintenance record."),
        ],
    ),
    Table(
        "int_unscheduled_stops",
        "Each unscheduled stop, cut at midnights.",
        day="reading_date",
        columns=[
            Column("stopped_from", "When that day's part of it began.", required=True),
            Column("stopped_until", "When that part ended.", required=True),
        ],
    ),
    Table(
        "int_unlogged_stops",
        "The days on which a turbine stood still in wind, with no stop in the log.",
        key=["turbine_id", "reading_date"],
        day="reading_date",
        columns=[Whole("still_count", "Such readings that day.", min=1)],
    ),
    Daily(
        "fct_turbine_daily",
        "Each turbine's day, silent days included.",
        key=["turbine_id", "reading_date"],
        day="reading_date",
        columns=[
            Number("energy_kwh", "Power times the interval between readings.", unit="kWh", required=True),
            Number(
                "unscheduled_downtime_hours", "Overlapping stops count once.", unit="h", required=True, min=0, max=24
            ),
            Number(
                "unlogged_downtime_hours", "Standing still in wind, outside any logged stop.", unit="h", min=0, max=24
            ),
            Number("available_hours", "24 less both kinds of downtime, if that is known.", unit="h", min=0, max=24),
            Number("data_coverage", "The share of the day that readings cover.", required=True, min=0, max=1),
            Number("interval_seconds", "The time that each reading stands for.", unit="s", above=0),
        ],
        parity=[Parity(["int_turbine_readings"], ours="sum(reading_count)", theirs="sum(reading_count)")],
    ),
    MetricTable(
        "fct_farm_metrics",
        "Each farm over its whole period, from the definitions in metrics.yml.",
        key=["farm_id"],
        metrics=["availability", "capacity_factor", "data_coverage", "energy_kwh"],
        inputs=["fct_turbine_daily"],
        columns=[
            Number(
                "availability",
                "The share of the time not lost to unscheduled or unlogged stops, if there is a log.",
                min=0,
                max=1,
            ),
            Number("capacity_factor", "Energy as a share of rated power over the period."),
            Number("data_coverage", "The share of the period that readings cover.", min=0, max=1),
        ],
        parity=[Parity(["fct_turbine_daily"], ours="sum(energy_kwh)", theirs="sum(energy_kwh)")],
    ),
]
