with days as (
    select
        turbine_id,
        reading_date,
        count(*) as reading_count,
        round(sum(power_output_kw), 6) as power_sum_kw,
        round(avg(wind_speed_ms), 6) as avg_wind_speed_ms,
        list(timestamp) as moments
    from stg_scada
    group by turbine_id, reading_date
),

-- Most turbines report at the same moments, so each timetable's gaps are counted once.
timetables as (
    select
        reading_date,
        list_sort(moments) as in_order,
        list(struct_pack(turbine_id, reading_count, power_sum_kw, avg_wind_speed_ms)) as turbines
    from days
    group by reading_date, moments
),

gaps as (
    select
        reading_date,
        list_histogram(list_transform(in_order[2:], lambda moment, i: epoch(moment - in_order[i]))) as gap_counts,
        commonest(gap_counts) as commonest_gap_seconds,
        turbines
    from timetables
)

select turbine_id, reading_date, reading_count, power_sum_kw, avg_wind_speed_ms, gap_counts, commonest_gap_seconds
from (select *, unnest(turbines, max_depth := 2) from gaps)
