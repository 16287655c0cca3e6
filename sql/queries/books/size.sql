select
    b.book,
    coalesce(max(l.n_loans), 0) as n_loans,
    coalesce(max(l.n_loans) filter (where l.as_of < $as_of), 0) as n_before_the_day
from _books as b
left join _loads as l on b.book = l.book
where b.name = $name and b.options is not null
group by b.book;
