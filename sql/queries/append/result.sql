delete from _results
where evaluation = $evaluation;

insert into _results by name
with this as (select $evaluation::integer as evaluation)

select * from _results_of('this');
