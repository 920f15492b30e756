"""Lost energy, output against neighbours, power curves and yaw offsets. `--no-reports` leaves them all out."""

from pipeline_assets.api import Check, Column, Computed, Daily, MetricTable, Number, Parity, Table, Whole

NO_RECENT_YAW_JUMP = Check(
    "no_recent_yaw_jump",
    "No turbine's yaw signal jumped in its last 30 days.",
    """
    select 'The yaw of ' || turbine_id || ' jumped by ' || round(jump_deg)::integer || '° against its farm around '
        || first_date || '. Have its north mark and its wind vane checked.' as message
    from fct_yaw_offsets
    qualify jump_deg is not null and first_date > max(last_date) over (partition by farm_id) - 30
    order by first_date desc, turbine_id""",
    blocking=False,
)

_SHARES = "in readings at rated power"

LOSS_TABLES = [
    Computed(
        "int_expected_power",
        "What each turbine makes when it runs normally, learnt afresh for each quarter.",
        key=["turbine_id", "valid_from"],
        day="valid_from",
        until="valid_until",
        inputs=["stg_scada", "int_turbine_periods", "fct_turbine_daily"],
        columns=[
            Column("turbine_id"),
            Column("valid_from", "The quarter's first day.", type="DATE"),
            Column("valid_until", "Its last day.", type="DATE"),
            Column("share_by_wind", "Its share of rated power at 0, 0.5, ... 25 m/s.", type="DOUBLE[]"),
            Column(
                "ratio_by_level",
                "Its output over its neighbours', when they make 0, 10, ... 100% of rated power.",
                type="DOUBLE[]",
            ),
            Column("fingerprint", "Of the data that it was learnt from, which spares learning it again."),
        ],
        traces_to=["stg_scada"],
    ),
    Table(
        "int_stopped_intervals",
        "The intervals between readings that a logged stop touches.",
        key=["turbine_id", "reading_date", "interval_number"],
        day="reading_date",
        for_reports=True,
        columns=[
            Whole("interval_number", "Which of the day's intervals, from 0.", min=0),
            Column("cause", "scheduled or unscheduled, and the latter if it is both."),
        ],
    ),
    Daily(
        "int_turbine_comparisons",
        "Each turbine's readings of a day, held against its neighbours' and its own power curve.",
        key=["turbine_id", "reading_date"],
        day="reading_date",
        columns=[
            Whole("judged_count", "Readings for which a neighbour or the power curve tells what to expect."),
            Whole("unjudged_stop_count", "Readings in a logged stop for which nothing does."),
            Number("lost_scheduled", f"Output lost in scheduled stops, {_SHARES}.", min=0),
            Number("lost_unscheduled", "The same in unscheduled stops.", min=0),
            Number("lost_unlogged", "The same outside any logged stop.", min=0),
            Number("lost_derated", "The part of all three that was lost while it produced.", min=0),
            Number("compared_output", f"Its output while it and a neighbour ran normally, {_SHARES}."),
            Number("neighbour_output", "The neighbours' mean output at those times."),
            Number("yaw_north", "The mean cosine of its yaw while it produced."),
            Number("yaw_east", "The mean sine."),
            Column("readings_digest", "Changes with any reading or stop that an upgrade's estimate rests on."),
        ],
        traces_to=["stg_scada"],
    ),
    Daily(
        "fct_turbine_losses",
        "The energy that each turbine lost each day, by cause. Empty where nothing tells what it could have made.",
        key=["turbine_id", "reading_date"],
        day="reading_date",
        columns=[
            Number("lost_energy_kwh", "What standing still and derating cost.", unit="kWh", min=0),
            Number("lost_scheduled_kwh", "The part in scheduled stops.", unit="kWh", min=0),
            Number("lost_unscheduled_kwh", "The part in unscheduled stops.", unit="kWh", min=0),
            Number("lost_unlogged_kwh", "The rest, for which the log has no stop.", unit="kWh", min=0),
            Number("lost_derated_kwh", "What derating cost, whatever the cause.", unit="kWh", min=0),
            Number("energy_availability", "Energy over the sum of energy and lost energy.", min=0, max=1),
            Number("judged_hours", "The hours whose loss is known.", unit="h", max=24),
            Number("compared_energy_kwh", "Its energy while it and a neighbour ran normally.", unit="kWh"),
            Number("neighbour_energy_kwh", "The neighbours' mean at those times, at its rated power.", unit="kWh"),
        ],
        parity=[Parity(["fct_turbine_daily"])],
        traces_to=["stg_scada"],
    ),
    MetricTable(
        "fct_turbine_metrics",
        "Each turbine over its whole period, from the definitions in metrics.yml.",
        key=["farm_id", "turbine_id"],
        metrics=[
            "lost_energy_kwh",
            "lost_scheduled_kwh",
            "lost_unscheduled_kwh",
            "lost_unlogged_kwh",
            "energy_availability",
            "relative_output",
        ],
        inputs=["fct_turbine_losses"],
        columns=[
            Number("energy_availability", "Energy over the sum of energy and lost energy."),
            Number("relative_output", "Its output over its neighbours', while both ran normally.", min=0),
        ],
        traces_to=["stg_scada"],
    ),
    Daily(
        "fct_power_curves",
        "Each turbine's power by wind speed while it produced. For a period, weight the days by reading_count.",
        day="reading_date",
        view=True,
        for_reports=True,
        columns=[
            Number("wind_bin_ms", "Wind speed to half a m/s, at 15 °C if the temperature is known.", unit="m/s", min=0),
            Whole("reading_count", "That day's readings at that speed."),
            Number("mean_power_kw", "Their mean power.", unit="kW", required=True),
        ],
        traces_to=["stg_scada"],
    ),
    Computed(
        "fct_yaw_offsets",
        "How far each turbine's yaw is from its farm's north. A jump starts a new row.",
        key=["turbine_id", "first_date"],
        inputs=["int_turbine_comparisons", "dim_turbine"],
        columns=[
            Column("turbine_id"),
            Column("farm_id"),
            Column("first_date", "The first day on which the offset was seen.", type="DATE"),
            Column("last_date", "The last.", type="DATE"),
            Number("offset_deg", "Take this off yaw_direction to get the farm's bearing.", unit="°"),
            Number("jump_deg", "The change from the turbine's row before, if it has one.", unit="°"),
        ],
        checks=[NO_RECENT_YAW_JUMP],
        traces_to=["stg_scada"],
    ),
]
