-- An import's first scores on a stored book.
insert into _evaluations by name
select
    coalesce(max(evaluation), 0) + 1 as evaluation, $run_id as run_id, $dataset as dataset,
    'own' as kind, $book as book, 0 as n_refits, $as_of::date as known_from
from _evaluations;
