-- The scores that count, of the datasets that finished with no failed call.
create or replace view _sound_scores as
select
    s.run_id, s.dataset, s.split, s.pos, s.train_n, s.score, s.y,
    s.resolved or b.horizon is null as label_is_final
from _scores as s
inner join _results as x on s.evaluation = x.evaluation
inner join _books as b on s.book = b.book
where s.counts and x.n_failures = 0;

create or replace view auc_curve as
with streams as (
    select struct_pack(run_id, dataset) as key, pos, y, score from _sound_scores
    where split is null and train_n is not null
),

so_far as (
    select
        key.run_id, key.dataset, pos + 1 as train_n, n,
        _reportable(auc, n, n_defaults) as cum_auc
    from cumulative_auc(streams)
)

select f.run_id, f.dataset, f.refit, f.train_n, c.n, c.cum_auc
from refits as f
left join so_far as c on f.run_id = c.run_id and f.dataset = c.dataset and f.train_n = c.train_n;

create or replace view auc_by_budget as
with binned as (
    select
        struct_pack(
            run_id, dataset, split,
            budget := case
                when train_n >= 10000 then 10000
                when train_n >= 3000 then 3000
                when train_n >= 1000 then 1000
                when train_n >= 300 then 300
                when train_n >= 100 then 100
                else 0
            end
        ) as key,
        pos, y, score
    from _sound_scores
    where label_is_final and train_n is not null
)

-- The end of each cumulative curve: a filter on the run gets through that macro, not auc_by.
select
    key.run_id, key.dataset, key.split, key.budget,
    max(n) as n,
    max(n_defaults) as n_defaults,
    _reportable(arg_max(auc, pos), max(n), max(n_defaults)) as auc
from cumulative_auc(binned)
group by key;
