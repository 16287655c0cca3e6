-- Each loan of a stored book, with the score that the run has for it, if any.
select l.id, l.pos, c.score as recorded
from _loans as l
left join _committed as c on l.pos = c.pos and c.evaluation = $evaluation
where l.book = $book and l.known_until is null;
