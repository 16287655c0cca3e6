select * from merge_sums('{source}');
