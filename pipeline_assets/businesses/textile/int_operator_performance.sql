with latest_batches as (
    select operator_id, line_number, timestamp, is_pass
    from int_batch_quality
    qualify row_number() over (partition by operator_id, line_number order by timestamp desc, batch_id desc) <= 30
)

select
    operator_id,
    line_number,
    count(*) as batch_count,
    count(*) filter (is_pass) / count(*) as pass_rate,
    max(timestamp) as last_batch_at
from latest_batches
group by operator_id, line_number
