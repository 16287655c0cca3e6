-- The long form as the AUC macros take it.
select key, y, pred as score, weight from {source};
