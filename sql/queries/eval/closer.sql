-- Positive where the first spec was the closer.
select * exclude (resid_a, resid_b), abs(resid_b) - abs(resid_a) as value from eval_rows;
