{#
    An incremental mart is built run by run. `built_runs` notes the revision at which it holds each
    run, so a run that gave it no rows is not read again either.
#}

{# A condition on run_id: the runs that this model has to compute now. #}
{% macro is_being_built() %}
    {% set lacking = is_lacking_in(this.name, model.config.meta.get('follows')) %}
    {{ return(lacking if is_incremental() else 'true') }}
{% endmacro %}

{# The ids are spelled out, since only a constant gets through a view's windows to the scan. #}
{% macro is_lacking_in(mart, follows=none) %}
    {% set runs, built = ref('stg_runs'), ref('built_runs') %}
    {% if not (execute and load_relation(runs) and load_relation(built)) %}
        {{ return('true') }}
    {% endif %}
    {% set ids = [] %}
    {% for row in run_query(_wanted_runs(follows) ~ ' except ' ~ _built_runs(mart)) %}
        {% do ids.append(dbt.string_literal(dbt.escape_single_quotes(row.run_id))) %}
    {% endfor %}
    {{ return('run_id in (' ~ ids | join(', ') ~ ')' if ids else 'false') }}
{% endmacro %}

{% macro delete_stale_runs() %}
    {% if is_incremental() %}
        {% set wanted = _wanted_runs(model.config.meta.get('follows')) %}
        delete from {{ this }}
        where run_id not in (
            select run_id from ({{ wanted }} intersect {{ _built_runs(this.name) }})
        )
    {% endif %}
{% endmacro %}

{% macro record_built_runs() %}
    {% if model.config.materialized == 'incremental' %}
        delete from {{ ref('built_runs').render() }} where mart = '{{ this.name }}';
        insert into {{ ref('built_runs').render() }}
        select '{{ this.name }}', * from ({{ _wanted_runs(model.config.meta.get('follows')) }})
    {% endif %}
{% endmacro %}

{% macro _built_runs(mart) %}
    select run_id, revision from {{ ref('built_runs') }} where mart = '{{ mart }}'
{% endmacro %}

{# A mart that `follows` another can be no further along than that one. #}
{% macro _wanted_runs(follows) %}
    {% if follows %}
        {{ _built_runs(follows) }}
    {% else %}
        {% set settings = [var('window_size'), var('min_obs'), var('bins')] | join(' ') %}
        select run_id, revision || ' {{ settings }}' as revision from {{ ref('stg_runs') }}
    {% endif %}
{% endmacro %}
