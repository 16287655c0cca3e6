select * from drift($run_id, size := $size, reference := $reference::date[], {selection});
