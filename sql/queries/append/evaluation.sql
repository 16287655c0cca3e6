insert into _evaluations by name
select
    (select coalesce(max(e.evaluation), 0) + 1 from _evaluations as e) as evaluation,
    (
        select b.book from _books as b
        where b.fingerprint = $fingerprint
    ) as book,
    $run_id as run_id, $dataset as dataset, $kind as kind, $max_n as max_n, $error as error,
    $lag_effective as lag_effective, $n_resolved as n_resolved, $n_refits as n_refits;
