select * from compare(
    $run_id, $run_b, alpha := $alpha, across_settings := $across_settings, {selection}
);
