insert into _evaluations by name
select
    (select coalesce(max(e.evaluation), 0) + 1 from _evaluations as e) as evaluation,
    (
        select b.book from _books as b
        where b.fingerprint = $fingerprint
    ) as book,
    $run_id, $dataset, $kind, $max_n, $error,
    $lag_effective, $n_resolved, $n_refits;
