name: pamir_sql
profile: pamir_sql
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false

vars:
  window_size: 1000
  min_obs: 30
  bins: 10
  calendar_window: 3mo
  max_segments: 50

models:
  pamir_sql:
    +persist_docs: {relation: true, columns: true}
    staging:
      +schema: staging
    marts:
      +materialized: incremental
      +incremental_strategy: append
      # A table that an earlier release built lacks the newer columns.
      +on_schema_change: sync_all_columns
      +pre-hook: "{{ delete_stale_runs() }}"
      +post-hook: "{{ record_built_runs() }}"
      # One new run can change every rank.
      leaderboard:
        +materialized: table
      # It is about books, not runs.
      vintages:
        +materialized: table
