semantic_model:
  name: operations
  node_relation: {schema_name: main, alias: int_daily_operations}
  primary_entity: operation
  defaults: {agg_time_dimension: mill_date}
  entities:
    - {name: farmer, type: foreign, expr: farmer_key}
  dimensions:
    - {name: mill_date, type: time, type_params: {time_granularity: day}}
    - {name: mill_id, type: categorical}
    - {name: grade, type: categorical}
  measures:
    - {name: paddy, agg: sum, expr: "coalesce(paddy_weight_kg, 0)"}
    - {name: paid, agg: sum, expr: price_mmk}
---
semantic_model:
  name: farmers
  node_relation: {schema_name: main, alias: dim_farmers}
  entities:
    - {name: farmer, type: primary, expr: farmer_key}
  dimensions:
    - {name: farmer_name, type: categorical}
---
metric:
  name: paddy_weight_kg
  description: Paddy delivered.
  type: simple
  type_params: {measure: paddy}
---
metric:
  name: paid_mmk
  description: Kyat paid, for deliveries and in advance.
  type: simple
  type_params: {measure: paid}
