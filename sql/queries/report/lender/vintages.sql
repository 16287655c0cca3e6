with chosen as (select $book as book_id, '' as book)

select * from vintages_books('chosen', months := $months, size := $size, as_of := $as_of::date);
