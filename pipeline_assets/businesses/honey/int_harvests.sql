with valid as (
    select *, name_key(beekeeper_name) as beekeeper_key, name_key(collection_point) as point_key
    from stg_harvests
    where is_valid
),

beekeepers as (
    select beekeeper_key, usual_spelling(histogram(beekeeper_name)) as beekeeper
    from valid
    group by beekeeper_key
),

points as (
    select point_key, usual_spelling(histogram(collection_point)) as point
    from valid
    group by point_key
)

select
    left(md5(json_array(
        beekeeper_key, collection_date, weight_kg::varchar, quality_grade, price_paid_mzn::varchar, point_key, receipt_no
    )), 16) as harvest_id,
    beekeeper_name,
    beekeeper_key,
    beekeeper,
    collection_date,
    weight_kg,
    quality_grade,
    price_paid_mzn,
    point as collection_point,
    receipt_no,
    row_number() over (partition by harvest_id order by source_file, source_line, beekeeper_name) > 1 as is_duplicate,
    source_file,
    source_line
from valid
join beekeepers using (beekeeper_key)
join points using (point_key)
