select * from seqtest('{source}');
