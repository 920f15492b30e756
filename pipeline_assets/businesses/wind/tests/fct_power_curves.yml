- name: readings that produced are binned by wind speed, which cold air raises
  given:
    stg_scada:
      - {turbine_id: T1, reading_date: 2024-02-01, wind_speed_ms: 9.9, power_output_kw: 1000}
      - {turbine_id: T1, reading_date: 2024-02-01, wind_speed_ms: 10.1, power_output_kw: 1200}
      - {turbine_id: T1, reading_date: 2024-02-01, wind_speed_ms: 10.1, power_output_kw: 0}
      - {turbine_id: T1, reading_date: 2024-02-01, wind_speed_ms: 10.1, power_output_kw: 1300, ambient_temp_c: -15}
  expect:
    - {wind_bin_ms: 10, reading_count: 2, mean_power_kw: 1100}
    - {wind_bin_ms: 10.5, reading_count: 1, mean_power_kw: 1300}
