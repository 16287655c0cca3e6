select * from calibration($run_id, bins := $bins, edges := $edges, {selection});
