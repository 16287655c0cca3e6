select * from stability($run_id, _as_interval($duration), alpha := $alpha);
