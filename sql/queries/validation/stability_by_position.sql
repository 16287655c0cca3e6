select * from stability($run_id, $positions::bigint, alpha := $alpha);
