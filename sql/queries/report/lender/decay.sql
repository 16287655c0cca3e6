-- The cells of `decay`'s matrix for the first refit of each window, which spares ranking the scores
-- of all the others. The champion's rows, over the same windows, have no refit_date; and its row
-- with no window_start is over all of them.
with chosen as (select unnest([$run_id, $champion]) as run_id),

sets as materialized (
    select * from _judged_sets('chosen', null, null, $as_of::date, null, false, 'arrival')
    where data_key = $data_key
),

refitted as materialized (
    select * from sets
    where run_id = $run_id
),

opening as materialized (
    select min(refit_date) as first_date, min(fitted) as first_fitted from _dated_refits('refitted')
),

first_refits as materialized (
    select f.evaluation, min(f.refit) as refit, min(f.refit_date) as refit_date
    from _dated_refits('refitted') as f
    cross join opening as o
    group by f.evaluation, (f.fitted - o.first_fitted) // (32 * $months)
),

arrivals as materialized (
    select
        r.run_id, r.pos, r.time, r.y, r.score,
        (_month_and_day(r.time) - o.first_fitted) // (32 * $months) + 1 as place
    from _judged_rows('sets', null) as r
    inner join opening as o on r.time >= o.first_date
    where r.is_judged
),

-- Materialized, or DuckDB may first pair each refit with all later loans.
first_scores as materialized (
    select f.refit, f.refit_date, c.pos, c.score
    from _stored_scores as c
    inner join first_refits as f on c.evaluation = f.evaluation and c.refit = f.refit
),

-- A cell's key is its refit and then its window, both counted from 1.
scores as materialized (
    select (c.refit + 1 << 12) + a.place as key, a.y, c.score, 1 as weight
    from first_scores as c
    inner join arrivals as a on c.pos = a.pos and c.refit_date <= a.time
    where a.run_id = $run_id
    union all
    select unnest([place, 0]) as key, y, score, 1 as weight from arrivals
    where run_id != $run_id
)

select
    f.refit_date, a.n, a.n_defaults,
    (o.first_date + to_months((nullif(a.key & 4095, 0) - 1)::integer * $months))::date
        as window_start,
    _reportable(gini(a.auc), a.n, a.n_defaults) as gini
from _auc_by('scores', false) as a
cross join opening as o
left join first_refits as f on (a.key >> 12) - 1 = f.refit
order by a.key;
