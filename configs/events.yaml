# An app's clickstream, as CSV, TSV, Parquet or JSON lines. Usual column names need no config.

reading:
  fields:
    visitor: account          # in JSON, dots lead into objects: user.id
    time: happened_at
    page: screen
  time_format: "%d/%m/%Y %H:%M:%S"   # only where the day and the month could be swapped

sessions:
  timeout_minutes: 10
