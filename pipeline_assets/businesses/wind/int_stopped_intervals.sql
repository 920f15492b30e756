with stops as (
    select
        turbine_id,
        reading_date,
        interval_seconds,
        maintenance_type,
        greatest(epoch(start_time) - epoch(reading_date), 0) as from_second,
        least(epoch(end_time) - epoch(reading_date), 86400) as until_second  -- An open stop takes the whole day.
    from stg_maintenance
    join fct_turbine_daily using (turbine_id)
    where reading_date >= start_date and from_second < until_second
),

intervals as (
    select
        *,
        unnest(range(floor(from_second / interval_seconds)::bigint, ceil(until_second / interval_seconds)::bigint))
            as interval_number
    from stops
)

select
    turbine_id,
    reading_date,
    interval_number,
    if(bool_or(maintenance_type = 'unscheduled'), 'unscheduled', 'scheduled') as cause
from intervals
group by turbine_id, reading_date, interval_number
