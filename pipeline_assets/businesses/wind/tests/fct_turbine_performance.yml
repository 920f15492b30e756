- name: a reading at the moment of a change has the new configuration
  given:
    stg_scada:
      - {turbine_id: T1, timestamp: 2024-03-01 09:50:00}
      - {turbine_id: T1, timestamp: 2024-03-01 10:00:00}
    dim_turbine_configuration:
      - {turbine_id: T1, configuration_key: old, effective_from: 2020-01-01, effective_to: 2024-03-01 10:00:00}
      - {turbine_id: T1, configuration_key: new, effective_from: 2024-03-01 10:00:00, effective_to: 9999-12-31}
  expect:
    - {timestamp: 2024-03-01 09:50:00, configuration_key: old}
    - {timestamp: 2024-03-01 10:00:00, configuration_key: new}
