-- The runs that replay can take, with longer lags and rarer refits to try. A benchmark table that
-- a lag outruns would fall back to a shorter one, whose refits are not stored.
with runs_with_limits as (
    select
        r.run_id, r.lag, r.k_refit,
        min(x.n_rows) filter (where x.kind = 'benchmark' and x.n_rows > r.lag) as too_long
    from runs as r
    inner join run_results as x on r.run_id = x.run_id
    where
        list_contains($run_ids, r.run_id) and r.status = 'finished' and r.mode = 'refresh'
        and r.keep = 'all' and r.lag is not null
    group by r.run_id, r.lag, r.k_refit
    having bool_and(x.row_independent is not false and x.n_calls = x.n_refits)
)

select
    run_id,
    list_filter(
        list_transform([0, 1, 2], lambda step: lag + step * greatest(lag // 4, 25)),
        lambda longer: coalesce(longer < too_long, true)
    ) as lags,
    [k_refit, 2 * k_refit, 4 * k_refit] as k_refits
from runs_with_limits;
