select * from decay(
    $run_id, matrix := $matrix::boolean, size := $size::varchar, alpha := $alpha, {selection}
);
