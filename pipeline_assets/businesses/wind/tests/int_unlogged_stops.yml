- name: a reading counts unless a stop of either kind, or an open one, touches its interval
  given:
    int_turbine_periods:
      - {turbine_id: T1, usual_gap_seconds: 3600}
    int_turbine_readings:
      - turbine_id: T1
        reading_date: 2024-02-01
        still_in_wind_at: [2024-02-01 01:00:00, 2024-02-01 08:00:00, 2024-02-01 12:00:00, 2024-02-01 20:00:00]
    stg_maintenance:
      - {turbine_id: T1, maintenance_type: scheduled, start_time: 2024-02-01 08:30:00, end_time: 2024-02-01 12:00:00}
      - {turbine_id: T1, maintenance_type: unscheduled, start_time: 2024-02-01 18:00:00}
  expect:
    - {reading_date: 2024-02-01, still_count: 2}
