- name: a duplicate is left out, and a price per kilo needs a weight
  given:
    int_harvests:
      - {source_line: 2, weight_kg: 8, price_paid_mzn: 2000, is_duplicate: false}
      - {source_line: 3, weight_kg: 8, price_paid_mzn: 2000, is_duplicate: true}
      - {source_line: 4, price_paid_mzn: 900, is_duplicate: false}
  expect:
    - {source_line: 2, price_per_kg: 250}
    - {source_line: 4, price_per_kg: null}
