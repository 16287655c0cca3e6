create or replace view runs as
select
    *,
    concat_ws(
        ', ',
        case protocol when 'stream' then mode when 'iid' then 'i.i.d.' else 'imported' end,
        'lag ' || coalesce(calendar_lag, lag::varchar),
        'k_refit ' || k_refit,
        'min_defaults ' || min_defaults,
        'max_lag_frac ' || max_lag_frac,
        'train_frac ' || train_frac,
        'n_seeds ' || n_seeds,
        'max_n ' || max_n
    ) as setting
from _runs;

create or replace view refits as
select
    e.run_id, e.dataset, f.refit, f.train_n, f.train_defaults, f.first_arrival,
    f.error is null as ok,
    f.error, f.seconds
from _evaluations as e
inner join _refits as f on e.evaluation = f.evaluation;

create or replace view predictions as
select e.run_id, e.dataset, c.refit, c.pos, c.score
from _evaluations as e
inner join _committed as c on e.evaluation = c.evaluation
union all
select e.run_id, e.dataset, s.refit, s.pos, s.score
from _evaluations as e
inner join _superseded as s on e.evaluation = s.evaluation;

create or replace view outcomes as
select e.run_id, e.dataset, o.pos, o.y, o.pos < e.n_resolved as resolved, o.time, o.id
from _evaluations as e
inner join _outcomes as o on e.book = o.book;

create or replace view _scores as
select
    e.run_id, e.dataset, e.evaluation, e.book,
    case when r.protocol = 'iid' then c.refit end as split,
    c.pos, c.refit, c.train_n, c.score, c.y,
    c.pos < e.n_resolved as resolved,
    c.counts, c.on_arrival
from _runs as r
inner join _evaluations as e on r.run_id = e.run_id
inner join _committed as c on e.evaluation = c.evaluation;

create or replace view _dated_scores as
select s.* exclude (evaluation, book), o.time, o.id
from _scores as s
inner join _outcomes as o on s.book = o.book and s.pos = o.pos;

create or replace view committed as
select * exclude (counts, on_arrival) from _dated_scores
where counts;

create or replace view arrival_scores as
select * exclude (counts, on_arrival) from _dated_scores
where on_arrival;

create or replace view failures as
select run_id, dataset, refit, train_n, error from refits
where not ok
union all
select run_id, dataset, null as refit, null as train_n, error from _evaluations
where error is not null;
