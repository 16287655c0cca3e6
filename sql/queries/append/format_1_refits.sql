-- Format 1 did not say where a refit's training rows stood: in a stream, they were a prefix.
insert into _refits by name
select
    e.evaluation, f.*,
    case when e.protocol = 'stream' then 0 end as train_start,
    case when e.protocol = 'stream' then f.train_n end as train_stop,
    case when e.protocol = 'stream' then l.time end as train_until
from incoming as f
inner join _evaluated as e on e.evaluation = $evaluation
left join _loans as l on e.book = l.book and f.train_n - 1 = l.pos
order by f.refit;
