-- The oldest DuckDB that can read this file.
select database_name, rtrim(tags['storage_version'], '+') as storage_version
from duckdb_databases()
where database_name = current_database();
