select
    farmer_key,
    usual_spelling(histogram(farmer_name)) as farmer_name,
    count(*) filter (not is_advance_payment) as delivery_count,
    coalesce(sum(paddy_weight_kg), 0) as paddy_weight_kg,
    coalesce(sum(price_mmk) filter (not is_advance_payment), 0)::bigint as delivery_paid_mmk,
    count(*) filter (is_advance_payment) as advance_count,
    coalesce(sum(price_mmk) filter (is_advance_payment), 0)::bigint as advance_paid_mmk,
    min(mill_date) as first_seen_on,
    max(mill_date) as last_seen_on
from int_daily_operations
group by farmer_key
