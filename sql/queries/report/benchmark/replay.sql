select * from replay($run_id, lags := $lags::varchar[], k_refits := $k_refits::varchar[]);
