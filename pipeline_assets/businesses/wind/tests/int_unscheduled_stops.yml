- name: a stop is cut at midnight, an open one runs to the end of the data, and a scheduled one is left out
  given:
    int_turbine_periods:
      - {turbine_id: T1, first_date: 2024-02-01, last_date: 2024-02-05}
    stg_maintenance:
      - {turbine_id: T1, maintenance_type: unscheduled, start_time: 2024-02-01 22:00:00, end_time: 2024-02-02 03:00:00}
      - {turbine_id: T1, maintenance_type: scheduled, start_time: 2024-02-03 08:00:00, end_time: 2024-02-03 12:00:00}
      - {turbine_id: T1, maintenance_type: unscheduled, start_time: 2024-02-05 18:00:00}
  expect:
    - {reading_date: 2024-02-01, stopped_from: 2024-02-01 22:00:00, stopped_until: 2024-02-02 00:00:00}
    - {reading_date: 2024-02-02, stopped_from: 2024-02-02 00:00:00, stopped_until: 2024-02-02 03:00:00}
    - {reading_date: 2024-02-05, stopped_from: 2024-02-05 18:00:00, stopped_until: 2024-02-06 00:00:00}
