create or replace view run_results as
select
    r.run_id, r.model, r.protocol, e.dataset, e.kind, e.fingerprint,
    b.n_loans as n_rows,
    b.n_defaults,
    b.n_defaults / b.n_loans as "DR",  -- noqa: RF06
    e.max_n,
    s.* exclude (run_id, max_n),
    e.lag_effective, e.n_refits, x.n_calls, x.n_failures, x.n_scored, x.row_independent,
    r.fleet_size, x.status, x.auc, x.auc_se, x.auc_arrival, x.auc_final,
    case when r.protocol = 'iid' then x.auc end as auc_mean,
    x.auc_std, b.book_id, b.horizon, b.as_of
from _runs as r
inner join _settings as s on r.run_id = s.run_id
inner join _evaluations as e on r.run_id = e.run_id
inner join _results as x on e.evaluation = x.evaluation
left join books as b on e.book = b.book_id;

create or replace view run_features as
select e.run_id, e.dataset, f.feature, list_contains(e.trusted, f.feature) as is_trusted
from _evaluations as e
cross join unnest(e.features) as f (feature);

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
