select * from validate($run_id, alpha := $alpha, {selection});
