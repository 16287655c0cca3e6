select * from monitor(
    $run_id, size := $size, reference := $reference::date[], limits := $limits::json,
    correlation := $correlation::double, {selection}
);
