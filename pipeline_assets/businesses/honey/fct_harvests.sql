select
    harvest_id,
    beekeeper_name,
    beekeeper_key,
    beekeeper,
    collection_date,
    weight_kg,
    quality_grade,
    price_paid_mzn,
    price_paid_mzn / weight_kg as price_per_kg,
    collection_point,
    receipt_no,
    source_file,
    source_line
from int_harvests
where not is_duplicate
