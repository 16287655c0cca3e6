select * from stability($run_id, $size::bigint, alpha := $alpha, {selection});
