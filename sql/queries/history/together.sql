-- What decides whether runs can stand side by side. A `clash` is a dataset whose rows do not mean
-- the same in all of them.
with clashes as (
    select e.dataset
    from _evaluations as e
    inner join _books as b on e.book = b.book
    where list_contains($run_ids, e.run_id)
    group by e.dataset
    having count(distinct _data_key(b.options is not null, e.book, e.fingerprint)) > 1
)

select
    list(r.protocol) as protocols,
    count(distinct coalesce(s.train_frac, 0)) as n_train_fracs,
    (select min(c.dataset) from clashes as c) as clash
from _runs as r
inner join _settings as s on r.run_id = s.run_id
where list_contains($run_ids, r.run_id);
