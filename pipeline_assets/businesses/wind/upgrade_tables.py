"""Whether each change paid."""

from pipeline_assets.api import Column, Computed, Number, Parity, Table, Whole

UPGRADE_TABLES = [
    Computed(
        "int_upgrade_measurements",
        "What each turbine gained at each moment that it was changed, or in each toggle test.",
        key=["turbine_id", "change_date"],
        inputs=[
            "stg_component_changes",
            "stg_maintenance",
            "stg_scada",
            "dim_turbine",
            "dim_turbine_configuration",
            "fct_turbine_daily",
            "int_turbine_comparisons",
        ],
        columns=[
            Column("turbine_id"),
            Column("change_date", type="TIMESTAMP"),
            Column("last_switch", "A toggle test's last change. change_date is then its first.", type="TIMESTAMP"),
            Number("uplift_pct", "The gain in energy, against unchanged turbines of the farm.", unit="%"),
            Number("ci_low_pct", "The low end of its 90% interval.", unit="%"),
            Number("ci_high_pct", "The high end.", unit="%"),
            Number("detectable_gain_pct", "The smallest gain that would be found four times in five.", unit="%"),
            Column("measured_from", "The first day of the readings behind the estimate.", type="DATE"),
            Column("measured_until", "The last.", type="DATE"),
            Whole("days_before", "Days without the change that could be compared."),
            Whole("days_after", "Days with it."),
            Column("reference_ids", "The unchanged turbines that it was compared with.", type="VARCHAR[]"),
            Column("remark", "Why there is no estimate, if there is none."),
            Column("evidence", "A fingerprint of the data measured, which spares measuring it again."),
        ],
        traces_to=["stg_component_changes"],
    ),
    Table(
        "fct_upgrade_impact",
        "Whether each change paid. Changes made at one moment share one result.",
        key=["turbine_id", "change_date", "component_type"],
        columns=[
            Column(
                "verdict",
                "improved, worse, inconclusive or insufficient data; after a test's first row, part of a toggle test.",
                required=True,
            ),
            Number("gain_mwh_per_year", "The gain over a year as windy as the days measured.", unit="MWh"),
            Column("method", "before and after, or toggle test."),
            Whole("reference_count", "How many unchanged turbines it was compared with."),
            Column("reference_turbines", "Their ids."),
        ],
        parity=[Parity(["stg_component_changes"])],
    ),
]
