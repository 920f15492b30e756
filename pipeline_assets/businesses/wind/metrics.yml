semantic_model:
  name: turbine_days
  node_relation: {schema_name: main, alias: fct_turbine_daily}
  primary_entity: turbine_day
  defaults: {agg_time_dimension: reading_date}
  dimensions:
    - {name: reading_date, type: time, type_params: {time_granularity: day}}
    - {name: farm_id, type: categorical}
    - {name: turbine_id, type: categorical}
  measures:
    # Summed as decimals, so that the order of the rows can't change the last digits.
    - {name: energy, agg: sum, expr: "cast(energy_kwh as decimal(18, 8))"}
    - {name: rated_energy, agg: sum, expr: 24 * rated_power_kw}
    - {name: period, agg: sum, expr: "24"}
    - {name: available, agg: sum, expr: "cast(24 - unscheduled_downtime_hours as decimal(18, 12))"}
    - {name: covered, agg: sum, expr: "cast(24 * data_coverage as decimal(18, 12))"}
---
metric:
  name: availability
  description: The share of the period not lost to unscheduled stops. Scheduled maintenance is not downtime.
  type: ratio
  type_params: {numerator: {name: available_hours}, denominator: {name: period_hours}}
---
metric:
  name: capacity_factor
  description: Energy as a share of rated power over the period.
  type: ratio
  type_params: {numerator: {name: energy_kwh}, denominator: {name: rated_energy_kwh}}
---
metric:
  name: data_coverage
  description: The share of the period that readings cover.
  type: ratio
  type_params: {numerator: {name: covered_hours}, denominator: {name: period_hours}}
---
metric:
  name: energy_kwh
  description: Energy produced.
  type: simple
  type_params: {measure: energy}
---
metric:
  name: rated_energy_kwh
  description: The energy that rated power would give over the period.
  type: simple
  type_params: {measure: rated_energy}
---
metric:
  name: period_hours
  description: 24 hours for each turbine and day.
  type: simple
  type_params: {measure: period}
---
metric:
  name: available_hours
  description: The period less unscheduled stops.
  type: simple
  type_params: {measure: available}
---
metric:
  name: covered_hours
  description: The hours that readings cover.
  type: simple
  type_params: {measure: covered}
