select * from monitor($champion, size := $size, as_of := $as_of::date, mode := 'arrival')
where dataset = $dataset;
