select * from compare($run_a, $run_b, alpha := $alpha, across_settings := $across_settings);
