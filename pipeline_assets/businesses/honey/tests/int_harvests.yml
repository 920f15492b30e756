- name: a record that equals an earlier one is a duplicate, unless a receipt tells them apart
  given:
    stg_harvests:
      - &ana {source_line: 2, beekeeper_name: Ana Sitoe, collection_point: Buzi, weight_kg: 10, is_valid: true}
      - {<<: *ana, source_line: 3, beekeeper_name: ANA SITOE}
      - {<<: *ana, source_line: 4, receipt_no: R-7}
  expect:
    - {source_line: 2, is_duplicate: false}
    - {source_line: 3, is_duplicate: true}
    - {source_line: 4, is_duplicate: false}

- name: names take their usual spelling, and an invalid record is left out
  given:
    stg_harvests:
      - {source_line: 2, beekeeper_name: ana sitoe, collection_point: BUZI, is_valid: true}
      - {source_line: 3, beekeeper_name: Ana Sitoe, collection_point: Buzi, is_valid: true}
      - {source_line: 4, beekeeper_name: ana sitoe, collection_point: BUZI, is_valid: false}
  expect:
    - {source_line: 2, beekeeper: Ana Sitoe, collection_point: Buzi}
    - {source_line: 3, beekeeper: Ana Sitoe, collection_point: Buzi}
