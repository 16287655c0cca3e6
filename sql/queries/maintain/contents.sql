select count(*) as n_tables, bool_or(table_name = '_pamir_migrations') as is_ours
from duckdb_tables()
where database_name = current_database();
