-- A relation with bound parameters would be computed at once. A variable keeps it lazy.
set variable chosen = struct_pack(run_ids := $run_ids, {selection});
