select id, pos from _loans
where book = $book and known_until is null;
