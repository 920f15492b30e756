select
    turbine_id,
    change_date,
    component_type,
    new_value,
    uplift_pct,
    ci_low_pct,
    ci_high_pct,
    case
        when uplift_pct is null then 'insufficient data'
        when ci_low_pct > 0 then 'improved'
        when ci_high_pct < 0 then 'worse'
        else 'inconclusive'
    end as verdict,
    days_before,
    days_after,
    reference_count,
    remark,
    source_file,
    source_line
from stg_component_changes
join int_upgrade_measurements using (turbine_id, change_date)
