pamir_sql:
  target: warehouse
  outputs:
    warehouse:
      type: duckdb
      # The file is attached under a fixed name: its own could hold a quote, or be a schema's.
      path: ":memory:"
      attach:
        - path: "{{ env_var('PAMIR_SQL_WAREHOUSE', '') or '../warehouse/pamir.duckdb' }}"
          alias: warehouse
      plugins:
        - module: pamir_sql.dbt_project.plugin
      database: warehouse
      schema: reporting
      settings:
        search_path: warehouse.main
        timezone: UTC
      threads: 1
