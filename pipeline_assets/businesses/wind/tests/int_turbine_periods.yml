- name: a silent turbine is judged to its farm's last day, and a decommissioned one to its own
  given:
    dim_turbine:
      - {turbine_id: T1, farm_id: DK-01, status: operational}
      - {turbine_id: T2, farm_id: DK-01, status: operational}
      - {turbine_id: T3, farm_id: DK-01, status: decommissioned}
    int_turbine_readings:
      - {turbine_id: T1, reading_date: 2024-02-01, gap_counts: {600: 3, 3600: 2}}
      - {turbine_id: T1, reading_date: 2024-02-09, gap_counts: {3600: 2}}
      - {turbine_id: T2, reading_date: 2024-02-02}
      - {turbine_id: T3, reading_date: 2024-02-03}
  expect:
    - {turbine_id: T1, first_date: 2024-02-01, last_date: 2024-02-09, usual_gap_seconds: 3600}
    - {turbine_id: T2, first_date: 2024-02-02, last_date: 2024-02-09, usual_gap_seconds: 600}
    - {turbine_id: T3, first_date: 2024-02-03, last_date: 2024-02-03}
