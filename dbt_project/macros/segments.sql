{# Text as an SQL string. An attribute's name is the user's, and may hold quotes. #}
{% macro as_text(text) -%}
    '{{ text | replace("'", "''") }}'
{%- endmacro %}

{# The attributes that make a handful of segments in each book of a run that is being built. #}
{% macro _segmenting_attributes() %}
    select x.run_id, a.attribute
    from {{ being_built(source('history', 'run_results')) }} as x
    inner join {{ source('history', 'book_attributes') }} as a on x.book_id = a.book_id
    inner join {{ source('history', 'runs') }} as r on x.run_id = r.run_id
    where a.n_values <= {{ var('max_segments') }}
    group by x.run_id, a.attribute, r.datasets
    having count(*) = len(r.datasets)
{% endmacro %}

{#
    `validate` by each such attribute in turn, since a macro takes its name only as a constant. The
    attribute's column is the last, whatever DuckDB had to call it.
#}
{% macro validated_by_each_attribute() %}
    {% set pairs = _segmenting_attributes() %}
    {% set found = run_query("select attribute, string_agg(run_id) from (" ~ pairs ~ ") group by all")
        if execute else [] %}
    (
        with nobody as (select null::varchar as run_id where false)
        select null::varchar as attribute, null::varchar as segment, * from validate_runs('nobody')
        {%- for attribute, run_ids in found %}
        union all by name (
            with chosen as (select unnest(string_split({{ as_text(run_ids) }}, ',')) as run_id),
            figures as (
                select json_array(*columns(*)) ->> '$[#-1]' as _segment, *
                from validate_runs('chosen', "by" := {{ as_text(attribute) }})
            )
            select
                {{ as_text(attribute) }} as attribute, _segment as segment,
                {{ segment_figures() }}
            from figures
        )
        {%- endfor %}
    )
{% endmacro %}

{% macro segment_figures() -%}
    run_id, model, dataset, split, mode, status, n, n_defaults, auc, auc_low, auc_high, gini,
    gini_low, gini_high, ks, brier, mean_pd, default_rate, coverage
{%- endmacro %}
