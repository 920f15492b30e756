with yearly_energy as (
    select
        measurements.turbine_id,
        change_date,
        365.25 * sum(energy_kwh) / sum(data_coverage) / 1000 as mwh
    from int_upgrade_measurements as measurements
    join fct_turbine_daily as days
        on days.turbine_id = measurements.turbine_id and reading_date between measured_from and measured_until
    group by measurements.turbine_id, change_date
),

toggle_tests as (
    select turbine_id, change_date as first_switch, last_switch
    from int_upgrade_measurements
    where last_switch is not null
)

select
    changes.turbine_id,
    change_date,
    component_type,
    new_value,
    uplift_pct,
    ci_low_pct,
    ci_high_pct,
    case
        when evidence is null and first_switch is not null then 'part of a toggle test'
        when uplift_pct is null then 'insufficient data'
        -- As the report shows them: an interval from 0.0 touches zero.
        when round(ci_low_pct, 1) > 0 then 'improved'
        when round(ci_high_pct, 1) < 0 then 'worse'
        else 'inconclusive'
    end as verdict,
    detectable_gain_pct,
    -- About half of the window's energy has the gain in it already.
    round(mwh * uplift_pct / (100 + uplift_pct / 2), 1) as gain_mwh_per_year,
    if(first_switch is null, 'before and after', 'toggle test') as method,
    measured_from,
    measured_until,
    days_before,
    days_after,
    len(reference_ids) as reference_count,
    nullif(array_to_string(reference_ids, ', '), '') as reference_turbines,
    remark,
    source_file,
    source_line
from stg_component_changes as changes
left join int_upgrade_measurements using (turbine_id, change_date)
left join yearly_energy using (turbine_id, change_date)
left join toggle_tests
    on toggle_tests.turbine_id = changes.turbine_id and change_date between first_switch and toggle_tests.last_switch
