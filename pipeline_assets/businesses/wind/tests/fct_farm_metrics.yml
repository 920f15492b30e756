- name: a farm's capacity factor weighs its turbines by their rated power
  given:
    fct_turbine_daily:
      - {farm_id: DK-01, rated_power_kw: 1000, energy_kwh: 24000, data_coverage: 1}
      - {farm_id: DK-01, rated_power_kw: 3000, energy_kwh: 0, data_coverage: 0.5}
  expect:
    - {farm_id: DK-01, energy_kwh: 24000, capacity_factor: 0.25, data_coverage: 0.75}
