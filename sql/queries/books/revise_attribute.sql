-- Only a restatement replaces a value, and so has rows to close.
update _attributes set known_until = $as_of
where
    $restate and book = $book and attribute = $attribute and known_until is null
    and pos in (select i.pos from incoming as i);

insert into _attributes by name
select $book::integer as book, $attribute::smallint as attribute, $as_of::date as known_from, *
from incoming;
