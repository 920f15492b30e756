with reported as (
    select turbine_id, min(reading_date) as first_date, max(reading_date) as own_last_date
    from int_turbine_readings
    group by turbine_id
),

gaps as (
    select turbine_id, gap.key as seconds, sum(gap.value) as occurrences
    from (select turbine_id, unnest(map_entries(gap_counts)) as gap from int_turbine_readings)
    group by turbine_id, seconds
    union all
    -- A week of days with one reading each is a daily summary.
    select turbine_id, 86400, count(*)
    from int_turbine_readings
    where reading_count = 1
    group by turbine_id
    having count(*) >= 7
),

usual_gaps as (
    select turbine_id, commonest(map(list(seconds), list(occurrences))) as seconds
    from gaps
    group by turbine_id
),

logged_farms as (
    select distinct farm_id
    from stg_maintenance
    join dim_turbine using (turbine_id)
)

select
    turbine_id,
    farm_id,
    rated_power_kw,
    first_date,
    case
        when status = 'decommissioned' then own_last_date
        else max(own_last_date) over (partition by farm_id)
    end as last_date,
    coalesce(usual_gaps.seconds, 600) as usual_gap_seconds,
    farm_id in (select farm_id from logged_farms) as has_maintenance_log
from reported
join dim_turbine using (turbine_id)
left join usual_gaps using (turbine_id)
