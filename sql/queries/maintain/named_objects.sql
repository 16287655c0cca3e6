-- What could stand in the way of a definition. Tables and views share their names.
with objects as (
    select database_name, schema_name, 'table' as kind, table_name as name, 'view' as namespace
    from duckdb_tables()
    union
    select database_name, schema_name, 'view' as kind, view_name as name, 'view' as namespace
    from duckdb_views()
    union
    select
        database_name, schema_name,
        case when function_type = 'macro' then 'macro' else 'macro table' end as kind,
        function_name as name, 'macro' as namespace
    from duckdb_functions()
)

select
    kind, name, namespace || ' ' || lower(name) as entry,
    kind != 'table' and entry in (select d.entry from _defined_names as d) as is_ours
from objects
where database_name = current_database() and schema_name = 'main'
order by kind, name;
