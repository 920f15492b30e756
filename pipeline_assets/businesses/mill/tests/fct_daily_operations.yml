- name: an advance is neither a delivery nor a farmer who delivered
  given:
    int_daily_operations:
      - {farmer_key: aung, is_advance_payment: false, price_mmk: 100}
      - {farmer_key: aung, is_advance_payment: false, price_mmk: 200}
      - {farmer_key: khin, is_advance_payment: true, price_mmk: 50}
  expect:
    - {delivery_count: 2, farmer_count: 1, delivery_paid_mmk: 300, advance_count: 1, advance_paid_mmk: 50}

- name: moisture is weighted by weight, over the deliveries that were measured
  given:
    int_daily_operations:
      - {paddy_weight_kg: 100, moisture_pct: 10, grade: A}
      - {paddy_weight_kg: 300, moisture_pct: 20, grade: B}
      - {paddy_weight_kg: 600}
  expect:
    - {paddy_weight_kg: 1000, avg_moisture_pct: 17.5, grade_a_kg: 100, grade_b_kg: 300, grade_c_kg: 0, ungraded_kg: 600}

- name: each mill has a row for each day
  given:
    int_daily_operations:
      - {mill_id: 1, mill_date: 2025-01-06, paddy_weight_kg: 1}
      - {mill_id: 1, mill_date: 2025-01-07, paddy_weight_kg: 2}
      - {mill_id: 2, mill_date: 2025-01-07, paddy_weight_kg: 4}
  expect:
    - {mill_id: 1, mill_date: 2025-01-06, paddy_weight_kg: 1}
    - {mill_id: 1, mill_date: 2025-01-07, paddy_weight_kg: 2}
    - {mill_id: 2, mill_date: 2025-01-07, paddy_weight_kg: 4}
