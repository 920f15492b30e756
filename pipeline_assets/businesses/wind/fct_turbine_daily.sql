with calendar as (
    select
        turbine_id,
        farm_id,
        rated_power_kw,
        usual_gap_seconds,
        has_maintenance_log,
        first_date + unnest(range(last_date - first_date + 1))::integer as reading_date
    from int_turbine_periods
),

-- Each stop counts only from the end of those before it, so overlaps count once.
stops as (
    select
        turbine_id,
        reading_date,
        stopped_until,
        greatest(stopped_from, max(stopped_until) over earlier_stops) as counted_from
    from int_unscheduled_stops
    window earlier_stops as (
        partition by turbine_id, reading_date
        order by stopped_from, start_time
        rows between unbounded preceding and 1 preceding
    )
),

downtime as (
    select turbine_id, reading_date, sum(epoch_us(stopped_until) - epoch_us(counted_from)) / 3600e6 as hours
    from stops
    where counted_from < stopped_until
    group by turbine_id, reading_date
),

days as (
    select
        *,
        case when reading_count >= 12 then commonest_gap_seconds else usual_gap_seconds end as interval_seconds
    from calendar
    left join int_turbine_readings using (turbine_id, reading_date)
    left join downtime using (turbine_id, reading_date)
    left join int_unlogged_stops using (turbine_id, reading_date)
)

select
    turbine_id,
    farm_id,
    reading_date,
    rated_power_kw,
    coalesce(reading_count, 0) as reading_count,
    avg_wind_speed_ms,
    coalesce(power_sum_kw, 0) * interval_seconds / 3600 as energy_kwh,
    coalesce(hours, 0) as unscheduled_downtime_hours,
    least(coalesce(still_count, 0) * interval_seconds / 3600, 24 - unscheduled_downtime_hours) as unlogged_downtime_hours,
    -- Nothing tells without a log, or on a day with neither a reading nor a logged stop.
    case when has_maintenance_log and (days.reading_count > 0 or hours > 0)
        then 24 - unscheduled_downtime_hours - unlogged_downtime_hours
    end as available_hours,
    least(coalesce(reading_count, 0) * interval_seconds / 86400, 1) as data_coverage,
    interval_seconds,
    has_maintenance_log
from days
