-- A blend on one dataset, from the evaluations `$parts` of its parents. Unless they have
-- `$one_setting`, it takes their arrival scores, and is judged as imported scores are.
insert into _evaluations by name
with fitted_on as (
    select
        list_sort(list_distinct(flatten(list(features)))) as features,
        list_sort(list_distinct(flatten(list(trusted)))) as trusted
    from _evaluations
    where list_contains($parts, evaluation)
)

select
    (select max(a.evaluation) + 1 from _evaluations as a) as evaluation,
    $run_id as run_id, $name as dataset, e.kind, e.book, e.fingerprint, e.max_n,
    0 as n_refits,
    case when $one_setting then e.lag_effective end as lag_effective,
    case when $one_setting then e.n_resolved end as n_resolved,
    -- The weights were chosen with all that the book knows now.
    case when b.is_stored then b.known_on end as known_from,
    p.features, p.trusted
from _evaluations as e
inner join _books_on(null::date) as b on e.book = b.book
cross join fitted_on as p
where e.evaluation = ($parts)[1];

insert into _committed by name
with parts as (
    select
        evaluation, protocol,
        list_position($parts, evaluation) as place,
        ($weights)[place] as weight
    from _evaluated
    where list_contains($parts, evaluation)
),

-- A loan of a refresh run has a score that counts and one on arrival, and each is blended apart.
blended as (
    select
        c.pos, r.on_arrival,
        case when $one_setting and count(distinct c.refit) = 1 then min(c.refit) end as refit,
        case when $one_setting and count(distinct c.train_n) = 1 then min(c.train_n) end as train_n,
        -- In a fixed order, or rounding would part loans that tie.
        least(sum(p.weight * c.score order by p.place), 1) as score
    from _committed as c
    inner join parts as p on c.evaluation = p.evaluation
    cross join unnest([false, true]) as r (on_arrival)
    where case when r.on_arrival or not $one_setting then c.on_arrival else c.counts end
    group by c.pos, r.on_arrival, case when p.protocol = 'iid' then c.refit end
    having count(*) = len($parts)
)

select
    (select max(e.evaluation) from _evaluations as e) as evaluation,
    refit, train_n, pos, score,
    bool_or(not b.on_arrival) as counts,
    bool_or(b.on_arrival) as on_arrival
from blended as b
group by refit, train_n, pos, score
order by refit, pos;
