insert into _evaluations by name
select
    (select coalesce(max(e.evaluation), 0) + 1 from _evaluations as e) as evaluation,
    (
        select b.book from _books as b
        where b.loans_key = $loans_key
    ) as book,
    $run_id as run_id,
    *
from incoming;
