select * from validate($run_id, alpha := $alpha, initial_auc := $initial_auc, {selection});
