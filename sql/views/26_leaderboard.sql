-- Takes run_id, cohort, model and params. Gives run_id and differing_params. A run is set beside
-- those of its name, and those with the same parameters: two kinds of model that both happen to
-- have a `verbose` do not differ in it.
create or replace macro _differing_params(entries) as table
    with parameters as (
        select
            run_id, cohort, model,
            count(*) over (partition by cohort, model) as n_namesakes,
            list_sort(json_keys(params)) as kind,
            unnest(map_keys(params::map (varchar, varchar))) as name,
            coalesce(unnest(map_values(params::map (varchar, varchar))), 'None') as value
        from query_table(entries)
    ),

    telling as (
        select * from parameters
        window
            of_a_kind as (partition by cohort, name, kind),
            namesakes as (partition by cohort, name, model)
        qualify
            min(value) over of_a_kind != max(value) over of_a_kind
            or min(value) over namesakes != max(value) over namesakes
            or count(*) over namesakes < n_namesakes
    )

    select run_id, string_agg(name || '=' || value, ', ' order by name) as differing_params
    from telling
    group by run_id;

create or replace view leaderboard as
with members as (
    select *, n_started as n_datasets from _run_datasets
),

-- Runs compete only where the protocol, the settings, the data and the judged loans are the same.
data as (
    select
        e.run_id,
        list_sort(
            list(
                concat_ws(
                    ':',
                    coalesce(_data_key(e.is_stored, e.book, e.fingerprint), e.dataset),
                    e.lag_effective, e.known_on, x.judged_loans
                )
            )
        ) as books,
        bool_and(e.kind = 'demo') as is_synthetic
    from _evaluated_now as e
    left join _results as x on e.evaluation = x.evaluation
    group by e.run_id
),

entries as (
    select
        r.run_id, r.model, r.protocol, r.setting,
        left(md5(r.setting || d.books::varchar), 12) as cohort,
        f.auc_mean as auc,
        f.auc_mean_se as auc_se,
        auc_low(f.auc_mean, f.auc_mean_se) as auc_low,
        auc_high(f.auc_mean, f.auc_mean_se) as auc_high,
        f.auc_arrival_mean as auc_arrival,
        f.n_datasets, f.n_scored, f.coverage, f.is_benchmark, d.is_synthetic, f.row_independent,
        r.status, r.datasets,
        s.* exclude (run_id),
        r.started_at, r.params, r.tags,
        -- The same call made twice is one entry: the latest that has an AUC.
        coalesce(
            r.run_id < max(case when f.auc_mean is not null then r.run_id end)
                over (partition by r.setting, d.books, r.model, r.model_fingerprint),
            false
        ) as is_repeated
    from runs as r
    inner join _settings as s on r.run_id = s.run_id
    inner join data as d on r.run_id = d.run_id
    inner join _fleet_by(members) as f on r.run_id = f.key
)

select
    case
        when auc is not null and not is_repeated
            then rank() over (partition by cohort, is_repeated order by auc desc nulls last)
    end as rank,
    e.*,
    d.differing_params
from entries as e
left join _differing_params('entries') as d on e.run_id = d.run_id;
