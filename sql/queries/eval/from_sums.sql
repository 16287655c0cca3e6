select * from from_sums('eval_rows')
where n >= $min_obs;
