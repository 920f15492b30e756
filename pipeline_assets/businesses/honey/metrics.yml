semantic_model:
  name: harvests
  node_relation: {schema_name: main, alias: fct_harvests}
  primary_entity: harvest
  defaults: {agg_time_dimension: collection_date}
  dimensions:
    - {name: collection_date, type: time, type_params: {time_granularity: day}}
    - {name: collection_point, type: categorical}
    - {name: quality_grade, type: categorical}
    - {name: beekeeper_name, type: categorical, expr: beekeeper}
  measures:
    - {name: weight, agg: sum, expr: "coalesce(weight_kg, 0)"}
    - {name: paid, agg: sum, expr: "coalesce(price_paid_mzn, 0)"}
---
metric:
  name: weight_kg
  description: Honey delivered.
  type: simple
  type_params: {measure: weight}
---
metric:
  name: paid_mzn
  description: Meticais paid.
  type: simple
  type_params: {measure: paid}
