-- DuckDB opens a CSV or Parquet file too, as a database in memory that has no path.
select count(t.table_name) = 0 and any_value(d.path) is not null
from duckdb_databases() as d
left join duckdb_tables() as t on d.database_name = t.database_name
where d.database_name = current_database();
