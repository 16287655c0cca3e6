select * from concentration(
    $run_id, grades := $grades, edges := $edges, n_grades := $n_grades, {selection}
);
