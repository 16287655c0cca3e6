select b.book, b.horizon, max(l.as_of) as as_of, b.options
from _books as b
inner join _loads as l on b.book = l.book
where b.name = $name and b.options is not null
group by b.book, b.horizon, b.options;
