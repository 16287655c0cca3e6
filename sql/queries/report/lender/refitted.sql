-- The runs that can say how often to refit, with their own cadence and some rarer ones.
with refitted as (
    select r.run_id, r.refit_every, _as_interval(r.refit_every) as step
    from runs as r
    where list_contains($run_ids, r.run_id) and _lacks_decay(r) is null and r.refit_every != 'never'
)

select
    run_id,
    list_filter(['3mo', '12mo', '24mo'], lambda each: _whole_steps(_as_interval(each), step) > 1)
        as rarer,
    [refit_every] || rarer[:2] || ['never'] as cadences
from refitted;
