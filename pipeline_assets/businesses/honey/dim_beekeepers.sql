select
    beekeeper_key,
    beekeeper as beekeeper_name,
    collection_point,
    count(*) as delivery_count,
    coalesce(sum(weight_kg), 0) as weight_kg,
    coalesce(sum(price_paid_mzn), 0) as paid_mzn,
    min(collection_date) as first_delivery_on,
    max(collection_date) as last_delivery_on
from fct_harvests
group by beekeeper_key, beekeeper, collection_point
