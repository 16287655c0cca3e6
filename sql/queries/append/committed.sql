insert into _committed by name
select $evaluation::integer as evaluation, * from incoming;
