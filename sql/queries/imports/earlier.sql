-- The run that an import of this name to this stored book adds to.
select r.run_id, e.evaluation, e.import_options
from _runs as r
inner join _evaluations as e on r.run_id = e.run_id
where r.model = $name and r.protocol = 'import' and r.parents is null and e.book = $book
order by r.run_id desc
limit 1;
