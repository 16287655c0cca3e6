select * from calibration(
    $run_id, bins := $bins, edges := $edges, grades := $grades, correlation := $correlation,
    {selection}
);
