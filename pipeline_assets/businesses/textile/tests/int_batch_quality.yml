- name: each fabric passes on its own scale, and the pass mark itself fails
  given:
    stg_batch_data:
      - {batch_id: A, fabric_type: polyester, color_match_score: 1.9}
      - {batch_id: B, fabric_type: polyester, color_match_score: 2}
      - {batch_id: C, fabric_type: polyester, color_match_score: 4}
      - {batch_id: D, fabric_type: polyester, color_match_score: 9}
      - {batch_id: E, fabric_type: cotton_blend, color_match_score: 95}
      - {batch_id: F, fabric_type: cotton_blend, color_match_score: 96}
  expect:
    - {batch_id: A, is_pass: true, normalized_score: 95.25}
    - {batch_id: B, is_pass: false, normalized_score: 95}
    - {batch_id: C, is_pass: false, normalized_score: 47.5}
    - {batch_id: D, is_pass: false, normalized_score: 0}
    - {batch_id: E, is_pass: false, normalized_score: 95}
    - {batch_id: F, is_pass: true, normalized_score: 96}

- name: the day is cut into four parts of six hours
  given:
    stg_batch_data:
      - {batch_id: A, timestamp: 2025-01-15 05:59:00}
      - {batch_id: B, timestamp: 2025-01-15 06:00:00}
      - {batch_id: C, timestamp: 2025-01-15 12:00:00}
      - {batch_id: D, timestamp: 2025-01-15 23:59:00}
  expect:
    - {batch_id: A, time_of_day: night}
    - {batch_id: B, time_of_day: morning}
    - {batch_id: C, time_of_day: afternoon}
    - {batch_id: D, time_of_day: evening}
