select * from from_sums('{source}')
where n >= $min_obs;
