-- A book, its one load, and its loans, which are `incoming`: unless an earlier run brought them.
insert into _books by name
select
    coalesce(max(book), 0) + 1 as book, $name as name, $loans_key as loans_key, $horizon as horizon,
    $has_default_times as has_default_times, $has_exposure as has_exposure, $has_loss as has_loss,
    $attributes as attributes
from _books
having count(*) filter (where _books.loans_key = $loans_key) = 0;

insert into _loans by name
with new_book as (
    select n.book from _books as n
    where n.loans_key = $loans_key and n.book not in (select l.book from _loads as l)
)

select b.book, i.*
from incoming as i
cross join new_book as b;
