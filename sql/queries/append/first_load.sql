insert into _loads by name
select
    b.book, 1 as load, $as_of::date as as_of, $clock::timestamp as clock, $n_loans as n_loans,
    $n_defaults as n_defaults, $n_left_out as n_left_out
from _books as b
where b.loans_key = $loans_key and b.book not in (select l.book from _loads as l);
