select r.run_id, r.model
from _runs as r
semi join _evaluations as e on r.run_id = e.run_id and e.book = $book
order by r.run_id;
