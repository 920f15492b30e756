- name: an operator is judged on each line apart
  given:
    int_batch_quality:
      - {operator_id: OP-1, line_number: 1, timestamp: 2025-01-15 08:00:00, is_pass: true}
      - {operator_id: OP-1, line_number: 1, timestamp: 2025-01-15 09:00:00, is_pass: false}
      - {operator_id: OP-1, line_number: 2, timestamp: 2025-01-15 10:00:00, is_pass: true}
  expect:
    - {line_number: 1, batch_count: 2, pass_rate: 0.5, last_batch_at: 2025-01-15 09:00:00}
    - {line_number: 2, batch_count: 1, pass_rate: 1, last_batch_at: 2025-01-15 10:00:00}

- name: a failure is forgotten after 30 later batches
  given:
    int_batch_quality:
      - {timestamp: 2025-01-14 08:00:00, is_pass: false}
      - &passed {timestamp: 2025-01-15 08:00:00, is_pass: true}
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
      - *passed
  expect:
    - {batch_count: 30, pass_rate: 1}
