with days as (
    select
        turbine_id,
        reading_date,
        count(*) as reading_count,
        round(sum(power_output_kw), 6) as power_sum_kw,
        round(avg(wind_speed_ms), 6) as avg_wind_speed_ms,
        -- Any turbine runs in 5 m/s, and is meant to stop above 25.
        list(timestamp) filter (power_output_kw <= 0 and wind_speed_ms between 5 and 25) as still_in_wind_at,
        list(epoch_us(timestamp)) as moments,
        (moments[-1] - moments[1]) // nullif(reading_count - 1, 0) as mean_gap
    from stg_scada
    group by turbine_id, reading_date
)

select
    turbine_id,
    reading_date,
    reading_count,
    power_sum_kw,
    avg_wind_speed_ms,
    list_sort(still_in_wind_at) as still_in_wind_at,
    case
        -- Most days are evenly spaced, and seeing that is much quicker than measuring each gap.
        when moments = generate_series(moments[1], moments[-1], greatest(mean_gap, 1)) and reading_count > 1
            then map {mean_gap / 1e6: (reading_count - 1)::ubigint}
        else list_histogram([
            (pair[2] - pair[1]) / 1e6 for pair in list_zip(list_sort(moments), list_sort(moments)[2:], true)
        ])
    end as gap_counts,
    commonest(gap_counts) as commonest_gap_seconds
from days
