-- Power is a share of rated power here. "Not materialized" lets a day's build read that day alone.
with curves as not materialized (
    select days.turbine_id, reading_date, share_by_wind, ratio_by_level
    from fct_turbine_daily as days
    join int_expected_power as learnt
        on learnt.turbine_id = days.turbine_id and reading_date between valid_from and valid_until
),

by_wind as (
    select
        turbine_id,
        reading_date,
        generate_subscripts(share_by_wind, 1) - 1 as wind_bin,
        unnest(share_by_wind) as own_curve,
        -- What it makes in 1.5 m/s less wind, less a margin: loose on the curve's slope, and tight at rated power.
        unnest([0, 0, 0] || share_by_wind[:-4]) - 0.05 as derated_below
    from curves
),

by_level as (
    select
        turbine_id,
        reading_date,
        generate_subscripts(ratio_by_level, 1) - 1 as level_bin,
        unnest(ratio_by_level) as site_ratio
    from curves
),

reported as not materialized (
    select
        turbine_id,
        reading_date,
        days.farm_id,
        epoch_ms(timestamp) % 86400000 // 1000 as second,
        floor(second / interval_seconds)::bigint as interval_number,
        interval_seconds,
        power_output_kw / rated_power_kw as share,
        wind_speed_ms,
        yaw_direction,
        ambient_temp_c
    from stg_scada
    join fct_turbine_daily as days using (turbine_id, reading_date)
),

-- A turbine that is switched off often sends nothing. Silence counts as standing still only during a logged stop.
switched_off as (
    select
        turbine_id,
        reading_date,
        days.farm_id,
        (interval_number * days.interval_seconds)::bigint as second,
        interval_number,
        days.interval_seconds,
        0 as share
    from int_stopped_intervals
    join fct_turbine_daily as days using (turbine_id, reading_date)
    left join reported using (turbine_id, reading_date, interval_number)  -- An anti join would read every day.
    where reported.share is null
),

readings as (
    select
        readings.*,
        second - second % greatest(interval_seconds::bigint, 600) as slot,  -- Turbines' clocks need not agree.
        own_curve,
        share <= 0.005 as is_still,
        not is_still and coalesce(share >= derated_below, true) as is_normal
    from (from reported union all by name from switched_off) as readings
    left join by_wind
        on by_wind.turbine_id = readings.turbine_id
        and by_wind.reading_date = readings.reading_date
        and wind_bin = round(2 * wind_speed_ms)::bigint
),

farms as (
    select farm_id, reading_date, slot, sum(share) as total_share, count(*) as normal_count
    from readings
    where is_normal
    group by farm_id, reading_date, slot
),

beside_neighbours as (
    select
        *,
        (total_share - if(is_normal, share, 0)) / nullif(normal_count - is_normal::integer, 0) as level
    from readings
    left join farms using (farm_id, reading_date, slot)
    left join int_stopped_intervals using (turbine_id, reading_date, interval_number)
),

judged as (
    select
        readings.*,
        if(level is null, own_curve, least(level * coalesce(site_ratio, 1), greatest(level, 1))) as expected,
        case
            when wind_speed_ms > 25 then false  -- It is meant to stop in a storm.
            when is_still then cause is not null or own_curve > 0.02 or level > 0.1  -- Or else it waits for wind.
            when own_curve is not null then not is_normal and share < 0.9 * expected
            -- With no anemometer, leave room for wakes: they can halve output in a light wind, but not at rated power.
            else share < 0.8 * expected * expected * expected - 0.05
        end as is_losing
    from beside_neighbours as readings
    left join by_level
        on by_level.turbine_id = readings.turbine_id
        and by_level.reading_date = readings.reading_date
        and level_bin = least(round(10 * level), 10)::bigint
),

losses as (
    select
        *,
        if(is_losing, greatest(expected - greatest(share, 0), 0), 0) as lost,
        is_normal and not is_losing and level is not null as is_compared
    from judged
)

select
    turbine_id,
    reading_date,
    count(expected) as judged_count,
    count(*) filter (is_losing and expected is null) as unjudged_stop_count,
    round(sum(if(cause = 'scheduled', lost, 0)), 6) as lost_scheduled,
    round(sum(if(cause = 'unscheduled', lost, 0)), 6) as lost_unscheduled,
    round(sum(if(cause is null, lost, 0)), 6) as lost_unlogged,
    round(sum(if(is_still, 0, lost)), 6) as lost_derated,
    round(sum(if(is_compared, share, 0)), 6) as compared_output,
    round(sum(if(is_compared, level, 0)), 6) as neighbour_output,
    round(avg(if(is_still, null, cos(radians(yaw_direction)))), 6) as yaw_north,
    round(avg(if(is_still, null, sin(radians(yaw_direction)))), 6) as yaw_east,
    bit_xor(hash(turbine_id, reading_date, second, share, yaw_direction, ambient_temp_c, cause)) as readings_digest
from losses
group by turbine_id, reading_date
