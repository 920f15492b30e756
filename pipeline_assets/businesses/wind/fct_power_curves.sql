with readings as (
    select
        turbine_id,
        reading_date,
        power_output_kw,
        -- Cold air is denser. This is the speed that would carry as much power at 15 °C.
        round(2 * wind_speed_ms * coalesce(cbrt(288.15 / (273.15 + ambient_temp_c)), 1)) / 2 as wind_bin_ms
    from stg_scada
    where power_output_kw > 0 and wind_speed_ms is not null
),

bins as (
    select turbine_id, reading_date, wind_bin_ms, count(*) as reading_count, avg(power_output_kw) as mean_power_kw
    from readings
    group by turbine_id, reading_date, wind_bin_ms
)

select turbine_id, reading_date, wind_bin_ms, reading_count, round(mean_power_kw, 3) as mean_power_kw
from bins
