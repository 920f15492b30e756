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
    - {name: logged, agg: sum, expr: "if(available_hours is null, null, 24)"}
    - {name: available, agg: sum, expr: "cast(available_hours as decimal(18, 12))"}
    - {name: covered, agg: sum, expr: "cast(24 * data_coverage as decimal(18, 12))"}
---
metric:
  name: availability
  description: The share of the time not lost to unscheduled stops or to standing still in wind. Unknown with no log.
  type: ratio
  type_params: {numerator: {name: available_hours}, denominator: {name: logged_hours}}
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
  name: logged_hours
  description: The period, at farms that have maintenance records, but for days with no reading and no logged stop.
  type: simple
  type_params: {measure: logged}
---
metric:
  name: available_hours
  description: The same less unscheduled and unlogged stops. Scheduled maintenance is not downtime.
  type: simple
  type_params: {measure: available}
---
metric:
  name: covered_hours
  description: The hours that readings cover.
  type: simple
  type_params: {measure: covered}
---
semantic_model:
  name: turbine_losses
  node_relation: {schema_name: main, alias: fct_turbine_losses}
  primary_entity: turbine_day
  defaults: {agg_time_dimension: reading_date}
  dimensions:
    - {name: reading_date, type: time, type_params: {time_granularity: day}}
    - {name: farm_id, type: categorical}
    - {name: turbine_id, type: categorical}
  measures:
    - {name: lost, agg: sum, expr: "cast(lost_energy_kwh as decimal(18, 3))"}
    - {name: lost_scheduled, agg: sum, expr: "cast(lost_scheduled_kwh as decimal(18, 3))"}
    - {name: lost_unscheduled, agg: sum, expr: "cast(lost_unscheduled_kwh as decimal(18, 3))"}
    - {name: lost_unlogged, agg: sum, expr: "cast(lost_unlogged_kwh as decimal(18, 3))"}
    # A day whose loss is unknown counts on neither side of energy_availability.
    - {name: potential, agg: sum, expr: "cast(energy_kwh + lost_energy_kwh as decimal(18, 3))"}
    - {name: judged, agg: sum, expr: judged_hours}
    - {name: compared, agg: sum, expr: "cast(compared_energy_kwh as decimal(18, 3))"}
    - {name: neighbours, agg: sum, expr: "cast(neighbour_energy_kwh as decimal(18, 3))"}
---
metric:
  name: lost_energy_kwh
  description: What turbines that stood still or were derated would have made besides.
  type: simple
  type_params: {measure: lost}
---
metric:
  name: lost_scheduled_kwh
  description: Energy lost during scheduled stops.
  type: simple
  type_params: {measure: lost_scheduled}
---
metric:
  name: lost_unscheduled_kwh
  description: Energy lost during unscheduled stops.
  type: simple
  type_params: {measure: lost_unscheduled}
---
metric:
  name: lost_unlogged_kwh
  description: Energy lost while the maintenance log shows no stop.
  type: simple
  type_params: {measure: lost_unlogged}
---
metric:
  name: potential_energy_kwh
  description: Energy and lost energy together, on the days whose loss is known.
  type: simple
  type_params: {measure: potential}
---
metric:
  name: judged_hours
  description: The turbines' hours whose loss is known.
  type: simple
  type_params: {measure: judged}
---
metric:
  name: energy_availability
  description: Energy as a share of energy and lost energy together. It needs no maintenance log.
  type: derived
  type_params:
    expr: 1 - lost_energy_kwh / nullif(potential_energy_kwh, 0)
    metrics: [{name: lost_energy_kwh}, {name: potential_energy_kwh}]
---
metric:
  name: relative_output
  description: Output against the neighbours', for the same rated power, while both ran normally. 1 is level with them.
  type: ratio
  type_params: {numerator: {name: compared_energy_kwh}, denominator: {name: neighbour_energy_kwh}}
---
metric:
  name: compared_energy_kwh
  description: Energy produced while running normally beside a neighbour that did too.
  type: simple
  type_params: {measure: compared}
---
metric:
  name: neighbour_energy_kwh
  description: What the neighbours' mean share of rated power would have given in that time.
  type: simple
  type_params: {measure: neighbours}
