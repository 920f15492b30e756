select
    batch_id,
    production_date,
    line_number,
    fabric_type,
    dye_formula,
    operator_id,
    timestamp,
    ['night', 'morning', 'afternoon', 'evening'][hour(timestamp) // 6 + 1] as time_of_day,
    temperature,
    humidity,
    chemical_concentration,
    color_match_score,
    pass_fail,
    case fabric_type
        when 'polyester' then color_match_score < 2
        else color_match_score > 95
    end as is_pass,
    case
        when fabric_type = 'cotton_blend' then color_match_score
        when color_match_score <= 2 then 100 - 2.5 * color_match_score
        else greatest(95 * (6 - color_match_score) / 4, 0)
    end as normalized_score,
    source_file,
    source_line
from stg_batch_data
