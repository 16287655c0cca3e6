{# `staging`, where dbt would name it `reporting_staging`. #}
{% macro generate_schema_name(custom_schema_name, node) %}
    {{ return(custom_schema_name or target.schema) }}
{% endmacro %}

{# Only dbt calls the file `warehouse`: a view that kept that name would work nowhere else. #}
{% macro source(source_name, table_name) %}
    {{ return(builtins.source(source_name, table_name).include(database=false)) }}
{% endmacro %}
