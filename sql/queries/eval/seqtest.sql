select * from seqtest($source);
