update _loans set known_until = $as_of
where book = $book and known_until is null and pos in (select i.pos from incoming as i);

insert into _loans by name
select $book::integer as book, $as_of::date as known_from, * from incoming;
