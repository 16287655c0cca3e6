insert into _superseded by name
select $evaluation::integer as evaluation, * from incoming;
