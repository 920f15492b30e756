select
    mill_id,
    mill_date,
    count(*) filter (not is_advance_payment) as delivery_count,
    count(distinct farmer_key) filter (not is_advance_payment) as farmer_count,
    coalesce(sum(paddy_weight_kg), 0) as paddy_weight_kg,
    round(
        sum(moisture_pct::decimal(38, 3) * paddy_weight_kg) / sum(paddy_weight_kg) filter (moisture_pct is not null), 9
    ) as avg_moisture_pct,
    coalesce(sum(paddy_weight_kg) filter (grade = 'A'), 0) as grade_a_kg,
    coalesce(sum(paddy_weight_kg) filter (grade = 'B'), 0) as grade_b_kg,
    coalesce(sum(paddy_weight_kg) filter (grade = 'C'), 0) as grade_c_kg,
    coalesce(sum(paddy_weight_kg) filter (grade is null), 0) as ungraded_kg,
    coalesce(sum(price_mmk) filter (not is_advance_payment), 0)::bigint as delivery_paid_mmk,
    count(*) filter (is_advance_payment) as advance_count,
    coalesce(sum(price_mmk) filter (is_advance_payment), 0)::bigint as advance_paid_mmk
from int_daily_operations
group by mill_id, mill_date
