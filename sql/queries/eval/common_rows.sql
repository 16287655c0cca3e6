create or replace temp view eval_common as
select * from eval_rows
where not isnan(columns('^pred_'));
