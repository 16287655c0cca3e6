name: pamir_sql
profile: pamir_sql
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false

vars:
  window_size: 1000
  min_obs: 30
  bins: 10

models:
  pamir_sql:
    +persist_docs: {relation: true, columns: true}
    staging:
      +schema: staging
    marts:
      +materialized: incremental
      +incremental_strategy: append
      +pre-hook: "{{ delete_stale_runs() }}"
      +post-hook: "{{ record_built_runs() }}"
      # One new run can change every rank.
      leaderboard:
        +materialized: table
