-- One attribute of a new book, which has no load yet.
insert into _attributes by name
with new_book as (
    select n.book from _books as n
    where n.loans_key = $loans_key and n.book not in (select l.book from _loads as l)
)

select b.book, $attribute::smallint as attribute, i.*
from incoming as i
cross join new_book as b;
