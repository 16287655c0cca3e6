select pos, id, time, default_time, exposure, loss from _loans
where book = $book and known_until is null;
