- name: a verdict needs the whole interval on one side of zero
  given:
    stg_component_changes:
      - {turbine_id: T1, change_date: 2024-03-01}
      - {turbine_id: T2, change_date: 2024-03-01}
      - {turbine_id: T3, change_date: 2024-03-01}
      - {turbine_id: T4, change_date: 2024-03-01}
    int_upgrade_measurements:
      - {turbine_id: T1, change_date: 2024-03-01, uplift_pct: 3, ci_low_pct: 1, ci_high_pct: 5}
      - {turbine_id: T2, change_date: 2024-03-01, uplift_pct: 3, ci_low_pct: -1, ci_high_pct: 7}
      - {turbine_id: T3, change_date: 2024-03-01, uplift_pct: -3, ci_low_pct: -5, ci_high_pct: -1}
      - {turbine_id: T4, change_date: 2024-03-01}
  expect:
    - {turbine_id: T1, verdict: improved}
    - {turbine_id: T2, verdict: inconclusive}
    - {turbine_id: T3, verdict: worse}
    - {turbine_id: T4, verdict: insufficient data}
