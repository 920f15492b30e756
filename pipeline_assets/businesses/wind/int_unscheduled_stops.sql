with stops as (
    select
        turbine_id,
        start_time,
        greatest(start_time, first_date) as began,
        least(coalesce(end_time, last_date + 1), last_date + 1) as ended,  -- An open stop runs to the end of the data.
        source_file,
        source_line
    from stg_maintenance
    join int_turbine_periods using (turbine_id)
    where maintenance_type = 'unscheduled'
),

stop_days as (
    select *, unnest(range(date_trunc('day', began), ended, interval 1 day)) as midnight
    from stops
    where began < ended
)

select
    turbine_id,
    start_time,
    midnight::date as reading_date,
    greatest(began, midnight) as stopped_from,
    least(ended, midnight + interval 1 day) as stopped_until,
    source_file,
    source_line
from stop_days
