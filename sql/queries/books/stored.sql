select * exclude (is_stored) from books
where is_stored
order by book;
