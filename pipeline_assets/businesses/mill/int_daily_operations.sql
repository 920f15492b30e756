with both_mills as (
    select 1 as mill_id, * from stg_mill1_daily
    union all
    select 2 as mill_id, * from stg_mill2_daily
)

select
    mill_id,
    mill_date,
    record_id,
    farmer_name,
    name_key(farmer_name) as farmer_key,
    paddy_weight_kg is null as is_advance_payment,
    paddy_weight_kg,
    moisture_pct,
    grade,
    price_mmk,
    intake_time,
    source_file,
    source_line
from both_mills
