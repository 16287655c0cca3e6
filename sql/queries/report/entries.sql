-- Each chosen run on each dataset that it reached. Random splits say nothing of how a score would
-- have done in use, so they are not for the lender's report. Nor is an own table that was only ever
-- judged on arrival as one of a fleet: that is someone's own benchmark.
with first_errors as (
    select run_id, dataset, first(error order by refit) as first_error from failures
    group by run_id, dataset
)

select
    e.run_id, e.dataset, e.kind, e.book, e.lag_effective, e.features, e.trusted,
    x.status, x.n_scored, x.row_independent, f.first_error,
    _data_key(b.is_stored, e.book, e.fingerprint) as data_key,
    e.kind = 'own' and e.book is not null and r.protocol != 'iid' and bool_or(
        len(r.datasets) <= 3 or r.mode = 'refresh' or b.is_stored or r.run_id = $champion
    ) over (partition by data_key) is true as is_for_lender,
    coalesce($as_of::date < coalesce(e.known_from, b.book_as_of), false) as is_backtest
from _evaluations as e
inner join runs as r on e.run_id = r.run_id
left join _results as x on e.evaluation = x.evaluation
left join _books_on($as_of::date) as b on e.book = b.book
left join first_errors as f on e.run_id = f.run_id and e.dataset = f.dataset
where coalesce(list_contains($run_ids::varchar[], e.run_id), true)
order by e.run_id, list_position(r.datasets, e.dataset);
