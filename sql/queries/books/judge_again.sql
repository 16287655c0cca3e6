-- The results of a book's runs follow its latest load.
create or replace temp table _finished as
select e.evaluation from _evaluations as e
where e.book = $book and e.evaluation in (select x.evaluation from _results as x);

delete from _results
where evaluation in (select f.evaluation from _finished as f);

insert into _results by name
select * from _results_of('_finished');

drop table _finished;
