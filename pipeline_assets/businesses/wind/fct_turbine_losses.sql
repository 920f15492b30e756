with days as (
    select
        *,
        -- Null, and so is all that follows, on a day when nothing tells what the turbine could have made.
        if(judged_count > 0, rated_power_kw * interval_seconds / 3600, null) as rated_kwh_per_reading
    from fct_turbine_daily
    left join int_turbine_comparisons using (turbine_id, reading_date)
),

losses as (
    select
        *,
        round(lost_scheduled * rated_kwh_per_reading, 3) as lost_scheduled_kwh,
        round(lost_unscheduled * rated_kwh_per_reading, 3) as lost_unscheduled_kwh,
        round(lost_unlogged * rated_kwh_per_reading, 3) as lost_unlogged_kwh
    from days
)

select
    turbine_id,
    farm_id,
    reading_date,
    energy_kwh,
    round(lost_scheduled_kwh + lost_unscheduled_kwh + lost_unlogged_kwh, 3) as lost_energy_kwh,
    lost_scheduled_kwh,
    lost_unscheduled_kwh,
    lost_unlogged_kwh,
    round(lost_derated * rated_kwh_per_reading, 3) as lost_derated_kwh,
    if(judged_count > 0, 24 - coalesce(unjudged_stop_count, 0) * interval_seconds / 3600, 0) as judged_hours,
    -- In a calm, a turbine draws more than it makes.
    greatest(energy_kwh, 0) / nullif(greatest(energy_kwh, 0) + lost_energy_kwh, 0) as energy_availability,
    round(compared_output * rated_kwh_per_reading, 3) as compared_energy_kwh,
    round(neighbour_output * rated_kwh_per_reading, 3) as neighbour_energy_kwh
from losses
