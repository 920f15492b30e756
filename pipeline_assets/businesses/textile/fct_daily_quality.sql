select
    production_date,
    line_number,
    fabric_type,
    dye_formula,
    count(*) as batch_count,
    count(*) filter (not is_pass) as failed_count,
    round(avg(normalized_score), 9) as avg_normalized_score
from int_batch_quality
group by production_date, line_number, fabric_type, dye_formula
