create or replace view run_results as
select
    r.run_id, r.model, r.protocol, e.dataset, e.kind, b.fingerprint, b.n_rows, b.n_defaults,
    b.n_defaults / b.n_rows as "DR",  -- noqa: RF06
    e.max_n, r.mode, r.lag, r.calendar_lag, e.lag_effective, r.max_lag_frac, r.k_refit,
    r.min_defaults, r.train_frac, r.n_seeds, e.n_refits, x.n_calls, x.n_failures, x.n_scored,
    x.row_independent, r.fleet_size, x.status, x.auc, x.auc_se, x.auc_arrival, x.auc_final,
    case when r.protocol = 'iid' then x.auc end as auc_mean,
    x.auc_std
from _runs as r
inner join _evaluations as e on r.run_id = e.run_id
inner join _results as x on e.evaluation = x.evaluation
left join _books as b on e.book = b.book;

-- Every run with its results, if any. A run that was cut short has no mean, whatever it scored.
create or replace view _run_datasets as
select
    r.run_id as key,
    r.status = 'finished' as is_finished,
    r.fleet_size,
    len(r.datasets) as n_started,
    x.* exclude (run_id, fleet_size)
from _runs as r
left join run_results as x on r.run_id = x.run_id;

create or replace view fleet_results as
with members as (
    select *, fleet_size as n_datasets from _run_datasets
)

select r.run_id, r.model, f.* exclude (key)
from _runs as r
inner join _fleet_by(members) as f on r.run_id = f.key;

create or replace view leaderboard as
with members as (
    select *, n_started as n_datasets from _run_datasets
),

-- Runs compete only where the protocol, the settings and the data are all the same.
data as (
    select
        e.run_id,
        list_sort(list(concat_ws(':', coalesce(b.fingerprint, e.dataset), e.lag_effective)))
            as books,
        bool_and(e.kind = 'demo') as is_synthetic
    from _evaluations as e
    left join _books as b on e.book = b.book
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
        r.status,
        r.datasets, r.mode, r.lag, r.calendar_lag, r.k_refit, r.min_defaults, r.max_lag_frac,
        r.train_frac, r.n_seeds, r.max_n, r.started_at
    from runs as r
    inner join data as d on r.run_id = d.run_id
    inner join _fleet_by(members) as f on r.run_id = f.key
)

select
    case
        when auc is not null then rank() over (partition by cohort order by auc desc nulls last)
    end as rank,
    *
from entries;
