select run_id, model from _runs
where run_id in (
    select e.run_id from _evaluations as e
    where e.book = $book
)
order by run_id;
