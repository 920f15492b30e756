with days as (
    select
        turbine_id,
        reading_date,
        count(*) as reading_count,
        round(sum(power_output_kw), 6) as power_sum_kw,
        round(avg(wind_speed_ms), 6) as avg_wind_speed_ms,
        list_sort(list(epoch_us(timestamp))) as moments
    from stg_scada
    group by turbine_id, reading_date
),

gaps as (
    select *, list_histogram(list_transform(moments[2:], lambda moment, i: (moment - moments[i]) / 1e6)) as gap_counts
    from days
)

select
    turbine_id,
    reading_date,
    reading_count,
    power_sum_kw,
    avg_wind_speed_ms,
    gap_counts,
    list_min([(-gap.value::bigint, gap.key) for gap in map_entries(gap_counts)])[2] as commonest_gap_seconds
from gaps
