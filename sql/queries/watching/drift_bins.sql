select * from drift_bins($run_id, size := $size, reference := $reference::date[], {selection});
