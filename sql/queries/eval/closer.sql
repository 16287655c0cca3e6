-- Positive where the first spec was the closer.
create or replace temp view eval_closer as
select * exclude (resid_a, resid_b), abs(resid_b) - abs(resid_a) as value from eval_rows;
