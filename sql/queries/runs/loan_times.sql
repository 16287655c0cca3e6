-- A book numbers its loans without gaps, so a row's place here is its pos.
select time from _loans
where book = $book and known_until is null
order by pos;
