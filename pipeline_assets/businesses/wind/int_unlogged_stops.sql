with still as (
    select turbine_id, reading_date, usual_gap_seconds, unnest(still_in_wind_at) as began
    from int_turbine_readings
    join int_turbine_periods using (turbine_id)
)

select still.turbine_id, reading_date, count(*) as still_count
from still
anti join stg_maintenance as stops
    on stops.turbine_id = still.turbine_id
    and start_time < began + to_seconds(usual_gap_seconds)
    and coalesce(end_time > began, true)
group by still.turbine_id, reading_date
