- name: evenly spaced readings have one gap
  given:
    stg_scada:
      - {timestamp: 2024-02-01 00:00:00, power_output_kw: 100, wind_speed_ms: 5}
      - {timestamp: 2024-02-01 00:10:00, power_output_kw: 200, wind_speed_ms: 7}
      - {timestamp: 2024-02-01 00:20:00, power_output_kw: 300}
  expect:
    - {reading_count: 3, power_sum_kw: 600, avg_wind_speed_ms: 6, gap_counts: {600: 2}, commonest_gap_seconds: 600}

- name: gaps are measured in the order of time, and the shorter wins a tie
  given:
    stg_scada:
      - {timestamp: 2024-02-01 01:10:00}
      - {timestamp: 2024-02-01 00:00:00}
      - {timestamp: 2024-02-01 01:00:00}
  expect:
    - {gap_counts: {600: 1, 3600: 1}, commonest_gap_seconds: 600}

- name: a single reading has no gap
  given:
    stg_scada:
      - {timestamp: 2024-02-01 00:00:00}
  expect:
    - {reading_count: 1, commonest_gap_seconds: null}
