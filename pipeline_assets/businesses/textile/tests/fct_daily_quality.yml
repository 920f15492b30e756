- name: batches are counted and averaged for each line
  given:
    int_batch_quality:
      - {line_number: 1, is_pass: true, normalized_score: 98}
      - {line_number: 1, is_pass: false, normalized_score: 90}
      - {line_number: 2, is_pass: true, normalized_score: 97}
  expect:
    - {line_number: 1, batch_count: 2, failed_count: 1, avg_normalized_score: 94}
    - {line_number: 2, batch_count: 1, failed_count: 0, avg_normalized_score: 97}
