{#
    An incremental mart is built run by run. `built_runs` notes the revision at which it holds each
    run, so a run that gave it no rows is not read again either.
#}

{# The rows of `relation` that belong to the runs which this model has to compute now. #}
{% macro being_built(relation) %}
    {{ return(lacking_in(this.name, relation) if is_incremental() else relation) }}
{% endmacro %}

{#
    The rows of `relation` that belong to the runs which `mart` lacks. A constant range of ids gets
    through a view's joins and windows to its scans, where a subquery or a list would not.
#}
{% macro lacking_in(mart, relation) %}
    {% set spans = _lacking_spans(mart) %}
    (
        from {{ relation }} where false
        {#- `dbt compile` may come before the first build. #}
        {%- if execute and load_relation(ref('stg_runs')) and load_relation(ref('built_runs')) %}
            {%- for span in run_query(spans) %}
        union all from {{ relation }} where run_id between '{{ span[0] }}' and '{{ span[1] }}'
            {%- endfor %}
        {%- endif %}
    )
{% endmacro %}

{% macro delete_stale_runs() %}
    {% if is_incremental() %}
        delete from {{ this }}
        where run_id not in (
            select run_id from ({{ _wanted_runs() }} intersect {{ _built_runs(this.name) }})
        )
    {% endif %}
{% endmacro %}

{# Its refs are also what makes every mart wait for stg_runs and built_runs. #}
{% macro record_built_runs() %}
    {% if model.config.materialized == 'incremental' %}
        delete from {{ ref('built_runs').render() }} where mart = '{{ this.name }}';
        insert into {{ ref('built_runs').render() }}
        select '{{ this.name }}', * from ({{ _wanted_runs() }})
    {% endif %}
{% endmacro %}

{# The first and last id of each unbroken stretch of runs that `mart` lacks. #}
{% macro _lacking_spans(mart) %}
    select min(run_id), max(run_id)
    from (
        select run_id, count(built.run_id) over (order by run_id) as span, built.run_id as held
        from ({{ _wanted_runs() }}) as wanted
        left join ({{ _built_runs(mart) }}) as built using (run_id, revision)
    )
    where held is null
    group by span
    order by span
{% endmacro %}

{% macro _built_runs(mart) %}
    select run_id, revision from {{ ref('built_runs') }} where mart = '{{ mart }}'
{% endmacro %}

{# A mart that `follows` another can be no further along than that one. #}
{% macro _wanted_runs() %}
    {% set runs, followed = ref('stg_runs'), model.config.meta.get('follows') %}
    {% if followed %}
        {{ _built_runs(followed) }}
    {% else %}
        {% set settings = [
            var('window_size'), var('min_obs'), var('bins'), var('calendar_window'),
            var('max_segments'),
        ] %}
        select run_id, revision || ' {{ settings | join(" ") }}' as revision from {{ runs }}
    {% endif %}
{% endmacro %}
