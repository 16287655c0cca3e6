select * from replay($run_id, lags := $lags, k_refits := $k_refits, modes := $modes);
