- name: a change starts a version and keeps the other parts, and one that changes nothing starts none
  given:
    stg_turbines:
      - {turbine_id: T1, commissioned_at: 2020-01-01, gearbox_model: GB-1, blade_model: LM 40}
    stg_component_changes:
      - {turbine_id: T1, change_date: 2024-03-01, component_type: blade, new_value: LM 43}
      - {turbine_id: T1, change_date: 2024-04-01, component_type: gearbox, new_value: GB-1}
  expect:
    - {gearbox_model: GB-1, blade_model: LM 40, effective_from: 2020-01-01, effective_to: 2024-03-01, is_current: false}
    - {gearbox_model: GB-1, blade_model: LM 43, effective_from: 2024-03-01, effective_to: 9999-12-31, is_current: true}
