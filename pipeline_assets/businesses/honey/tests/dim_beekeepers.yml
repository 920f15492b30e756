- name: a beekeeper has a row for each collection point
  given:
    fct_harvests:
      - {beekeeper: Ana Sitoe, collection_point: Buzi, collection_date: 2024-07-01, weight_kg: 8, price_paid_mzn: 2000}
      - {beekeeper: Ana Sitoe, collection_point: Buzi, collection_date: 2024-09-30, weight_kg: 2.5, price_paid_mzn: 600}
      - {beekeeper: Ana Sitoe, collection_point: Dondo, collection_date: 2024-08-15}
  expect:
    - collection_point: Buzi
      delivery_count: 2
      weight_kg: 10.5
      paid_mzn: 2600
      first_delivery_on: 2024-07-01
      last_delivery_on: 2024-09-30
    - {collection_point: Dondo, delivery_count: 1, weight_kg: 0, paid_mzn: 0}
