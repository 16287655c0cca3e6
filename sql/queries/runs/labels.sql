-- The labels that a stored book had on a day.
with the_book as (
    select * from _books_alone
    where book = $book
),

that_day as (select * from _on_the_clock('the_book', null::date[], $day::date, null, false))

select pos, y::tinyint as y from _loans_of('that_day')
where y is not null;
