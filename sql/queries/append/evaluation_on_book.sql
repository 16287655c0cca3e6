-- A run on a stored book brings no loans, and is known from the book's latest load.
insert into _evaluations by name
select
    (select coalesce(max(e.evaluation), 0) + 1 from _evaluations as e) as evaluation,
    (
        select max(l.as_of) from _loads as l
        where l.book = $book
    ) as known_from,
    $book::integer as book,
    $run_id as run_id,
    *
from incoming;
