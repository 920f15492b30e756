- name: a day with few readings takes the turbine's usual interval, and a silent day has a row
  given:
    int_turbine_periods:
      - {turbine_id: T1, first_date: 2024-02-01, last_date: 2024-02-03, usual_gap_seconds: 600}
    int_turbine_readings:
      - {turbine_id: T1, reading_date: 2024-02-01, reading_count: 12, power_sum_kw: 1200, commonest_gap_seconds: 3600}
      - {turbine_id: T1, reading_date: 2024-02-03, reading_count: 9, power_sum_kw: 1200, commonest_gap_seconds: 3600}
  expect:
    - {reading_date: 2024-02-01, energy_kwh: 1200, data_coverage: 0.5}
    - {reading_date: 2024-02-02, energy_kwh: 0, data_coverage: 0}
    - {reading_date: 2024-02-03, energy_kwh: 200, data_coverage: 0.0625}

- name: stops that overlap count once
  given:
    int_turbine_periods:
      - {turbine_id: T1, first_date: 2024-02-01, last_date: 2024-02-01, usual_gap_seconds: 600}
    int_unscheduled_stops:
      - {turbine_id: T1, reading_date: 2024-02-01, stopped_from: 2024-02-01 08:00:00, stopped_until: 2024-02-01 12:00:00}
      - {turbine_id: T1, reading_date: 2024-02-01, stopped_from: 2024-02-01 09:00:00, stopped_until: 2024-02-01 10:00:00}
      - {turbine_id: T1, reading_date: 2024-02-01, stopped_from: 2024-02-01 11:00:00, stopped_until: 2024-02-01 14:00:00}
  expect:
    - {unscheduled_downtime_hours: 6}

- name: standing still in wind is downtime, and a silent day with no logged stop is unknown
  given:
    int_turbine_periods:
      - {turbine_id: T1, first_date: 2024-02-01, last_date: 2024-02-02, usual_gap_seconds: 600, has_maintenance_log: true}
    int_turbine_readings:
      - {turbine_id: T1, reading_date: 2024-02-01, reading_count: 144, commonest_gap_seconds: 600}
    int_unlogged_stops:
      - {turbine_id: T1, reading_date: 2024-02-01, still_count: 36}
  expect:
    - {reading_date: 2024-02-01, unlogged_downtime_hours: 6, available_hours: 18}
    - {reading_date: 2024-02-02, unlogged_downtime_hours: 0, available_hours: null}
