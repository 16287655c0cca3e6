{#
    An incremental mart is built run by run. `built_runs` notes the revision at which it holds each
    run, so a run that gave it no rows is not read again either.

    The runs' ids are spelled out, since only a constant gets through a view's windows to the scan.
#}

{# A condition on run_id: the runs that this model has to compute now. #}
{% macro is_being_built() %}
    {{ return(is_lacking_in(this.name) if is_incremental() else 'true') }}
{% endmacro %}

{# The same as a relation, for a view whose joins let `run_id = ...` through but not a list. #}
{% macro rows_being_built(view) %}
    {% if is_incremental() %}
        (
            from {{ view }} where false
            {%- for run_id in _lacking(this.name) %}
            union all from {{ view }} where run_id = {{ run_id }}
            {%- endfor %}
        )
    {% else %}
        {{ view }}
    {% endif %}
{% endmacro %}

{% macro is_lacking_in(mart) %}
    {% set run_ids = _lacking(mart) %}
    {{ return('run_id in (' ~ run_ids | join(', ') ~ ')' if run_ids else 'false') }}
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

{# The ids, as literals, of the runs that `mart` lacks. #}
{% macro _lacking(mart) %}
    {% set runs, built, run_ids = ref('stg_runs'), ref('built_runs'), [] %}
    {# `dbt compile` may come before the first build. #}
    {% if execute and load_relation(runs) and load_relation(built) %}
        {% for row in run_query(_wanted_runs() ~ ' except ' ~ _built_runs(mart) ~ ' order by 1') %}
            {% do run_ids.append(dbt.string_literal(dbt.escape_single_quotes(row.run_id))) %}
        {% endfor %}
    {% endif %}
    {{ return(run_ids) }}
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
        {% set settings = [var('window_size'), var('min_obs'), var('bins')] | join(' ') %}
        select run_id, revision || ' {{ settings }}' as revision from {{ runs }}
    {% endif %}
{% endmacro %}
