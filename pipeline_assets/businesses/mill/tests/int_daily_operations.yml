- name: each mill's records get its number, and a record with no weight is an advance
  given:
    stg_mill1_daily:
      - {record_id: 1, paddy_weight_kg: 500}
    stg_mill2_daily:
      - {record_id: 1, paddy_weight_kg: 300}
      - {record_id: 2, price_mmk: 200000}
  expect:
    - {mill_id: 1, record_id: 1, is_advance_payment: false}
    - {mill_id: 2, record_id: 1, is_advance_payment: false}
    - {mill_id: 2, record_id: 2, is_advance_payment: true}

- name: a farmer has one key however the name is typed
  given:
    stg_mill1_daily:
      - {farmer_name: U Aung}
    stg_mill2_daily:
      - {farmer_name: u  AUNG}
  expect:
    - {farmer_name: U Aung, farmer_key: uaung}
    - {farmer_name: u  AUNG, farmer_key: uaung}
