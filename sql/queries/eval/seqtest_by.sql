select * exclude (key) from _seqtest_in_stretches('{source}');
