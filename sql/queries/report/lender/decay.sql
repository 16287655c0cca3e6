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

first_refits as materialized (
    select min(refit) as refit, min(refit_date) as refit_date, first_date
    from _dated_refits('refitted')
    group by first_date, (fitted - _month_and_day(first_date)) // (32 * $months)
),

opening as materialized (select min(first_date) as first_date from first_refits),

arrivals as materialized (
    select
        r.run_id = $run_id as is_refitted, r.evaluation, r.known_on, r.run_known_from, r.pos, r.y,
        r.score,
        _month_and_day(r.time) as made,
        (made - _month_and_day(o.first_date)) // (32 * $months) as place
    from _judged_rows('sets', null) as r
    inner join opening as o on r.time >= o.first_date
    where r.is_judged
),

-- A cell's key is its refit, counted from 1, and then its window, counted from 1.
scores as materialized (
    select (refit + 1 << 12) + place + 1 as key, y, score, 1 as weight
    from _aged_scores('refitted', 'arrivals')
    where refit in (select f.refit from first_refits as f)
    union all
    select unnest([place + 1, 0]) as key, y, score, 1 as weight from arrivals
    where not is_refitted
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
