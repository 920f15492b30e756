- name: shares of rated power become energy, and a day that can't be judged has no loss at all
  given:
    fct_turbine_daily:
      - {turbine_id: T1, reading_date: 2024-02-01, rated_power_kw: 2000, interval_seconds: 1800, energy_kwh: 9000}
      - {turbine_id: T1, reading_date: 2024-02-02, rated_power_kw: 2000, interval_seconds: 1800, energy_kwh: 9000}
    int_turbine_comparisons:
      - {turbine_id: T1, reading_date: 2024-02-01, judged_count: 48, lost_scheduled: 0.5, lost_unscheduled: 0.3, lost_unlogged: 0.2}
  expect:
    - {reading_date: 2024-02-01, lost_scheduled_kwh: 500, lost_energy_kwh: 1000, energy_availability: 0.9}
    - {reading_date: 2024-02-02, lost_energy_kwh: null, energy_availability: null}
