insert into _refits by name
select $evaluation::integer as evaluation, * from incoming;
