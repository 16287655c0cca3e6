select * from stability($run_id, _as_interval($size), alpha := $alpha, {selection});
