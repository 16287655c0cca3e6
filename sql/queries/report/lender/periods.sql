-- The figures that `stability` gives for each period, without the cost of its PSI. A Gini needs as
-- many loans here as in any table.
with chosen as (select unnest($run_ids) as run_id),

sets as materialized (
    select * from _judged_sets('chosen', null, null, $as_of::date, null, false, 'arrival')
),

-- A period's key is its set's, and then its first day, counted from the year 1.
scores as materialized (
    select
        (key << 20) + (_calendar_window(time, $size)::date - date '0001-01-01') as key,
        y, score, weight
    from _judged_rows('sets', null)
    where is_judged
),

rates as (
    select
        key,
        avg(y) as default_rate,
        case
            when bool_and(count(_as_pd(score)) = count(*)) over (partition by key >> 20)
                then favg(score)
        end as mean_pd
    from scores
    group by key
)

select
    s.run_id, s.dataset, r.n, r.n_defaults, t.default_rate,
    date '0001-01-01' + (r.key % (1 << 20))::integer as window_start,
    case when s.may_be_pd then t.mean_pd end as mean_pd,
    _reportable(gini(r.auc), r.n, r.n_defaults) as gini,
    _reportable(gini(auc_low(r.auc, r.auc_se)), r.n, r.n_defaults) as gini_low,
    _reportable(gini(auc_high(r.auc, r.auc_se)), r.n, r.n_defaults) as gini_high
from _ranking_by('scores', false) as r
inner join rates as t on r.key = t.key
inner join sets as s on r.key >> 20 = s.key
order by r.key;
