semantic_model:
  name: batches
  node_relation: {schema_name: main, alias: int_batch_quality}
  primary_entity: batch
  defaults: {agg_time_dimension: production_date}
  dimensions:
    - {name: production_date, type: time, type_params: {time_granularity: day}}
    - {name: line_number, type: categorical}
    - {name: fabric_type, type: categorical}
    - {name: dye_formula, type: categorical}
    - {name: operator_id, type: categorical}
  measures:
    - {name: batches, agg: sum, expr: "1"}
    - {name: failures, agg: sum_boolean, expr: not is_pass}
---
metric:
  name: redye_rate
  description: The share of batches that failed.
  type: ratio
  type_params: {numerator: {name: failed_count}, denominator: {name: batch_count}}
---
metric:
  name: batch_count
  description: Batches dyed.
  type: simple
  type_params: {measure: batches}
---
metric:
  name: failed_count
  description: Batches that failed.
  type: simple
  type_params: {measure: failures}
