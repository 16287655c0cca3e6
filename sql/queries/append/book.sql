-- `incoming` holds the outcomes. They are stored only if no earlier run has brought them.
insert into _outcomes by name
select *, (select coalesce(max(b.book), 0) + 1 from _books as b) as book
from incoming
where $fingerprint not in (select b.fingerprint from _books as b);

insert into _books by name
select
    coalesce(max(book), 0) + 1 as book, $fingerprint as fingerprint, $n_rows as n_rows,
    $n_defaults as n_defaults, $horizon as horizon
from _books
having count(*) filter (where _books.fingerprint = $fingerprint) = 0;
