{# What names the window of a row of stg_scores, as one key for the warehouse's macros. #}
{% macro window_key() -%}
    struct_pack(
        run_id, model, dataset, split, window_start := window_start(pos, {{ var('window_size') }})
    )
{%- endmacro %}
