- name: a farmer's dealings with both mills are summed under the commonest spelling
  given:
    int_daily_operations:
      - {farmer_key: uaung, farmer_name: U AUNG, mill_date: 2025-01-06, is_advance_payment: true, price_mmk: 50}
      - {farmer_key: uaung, farmer_name: U Aung, mill_date: 2025-01-07, is_advance_payment: false, price_mmk: 100, paddy_weight_kg: 1}
      - {farmer_key: uaung, farmer_name: U Aung, mill_date: 2025-01-09, is_advance_payment: false, price_mmk: 200, paddy_weight_kg: 2}
  expect:
    - farmer_name: U Aung
      delivery_count: 2
      paddy_weight_kg: 3
      delivery_paid_mmk: 300
      advance_count: 1
      advance_paid_mmk: 50
      first_seen_on: 2025-01-06
      last_seen_on: 2025-01-09

- name: a farmer with only an advance has delivered nothing
  given:
    int_daily_operations:
      - {farmer_key: dawkhin, farmer_name: Daw Khin, is_advance_payment: true, price_mmk: 50}
  expect:
    - {delivery_count: 0, paddy_weight_kg: 0, delivery_paid_mmk: 0, advance_paid_mmk: 50}
