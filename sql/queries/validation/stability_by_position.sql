select * from stability(
    $run_id, $size::bigint, alpha := $alpha, reference := $reference::date[], {selection}
);
