select * from stability(
    $run_id, _as_interval($size), alpha := $alpha, reference := $reference::date[], {selection}
);
