select * from cutoffs(
    $run_id, run_b := $run_b, approval := $approval, across_settings := $across_settings,
    {selection}
);
