select * from gains($run_id, bins := $bins, {selection});
