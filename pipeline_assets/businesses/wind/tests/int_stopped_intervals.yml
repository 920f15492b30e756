- name: a stop takes each interval that it touches, and unscheduled wins where two overlap
  given:
    fct_turbine_daily:
      - {turbine_id: T1, reading_date: 2024-02-01, interval_seconds: 3600}
    stg_maintenance:
      - &stop {turbine_id: T1, start_date: 2024-02-01, maintenance_type: scheduled, start_time: 2024-02-01 08:30:00, end_time: 2024-02-01 10:00:00}
      - {<<: *stop, maintenance_type: unscheduled, start_time: 2024-02-01 09:30:00, end_time: 2024-02-01 10:10:00}
  expect:
    - {interval_number: 8, cause: scheduled}
    - {interval_number: 9, cause: unscheduled}
    - {interval_number: 10, cause: unscheduled}
