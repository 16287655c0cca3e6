select * from eval_rows
where not isnan(columns('^pred_'));
