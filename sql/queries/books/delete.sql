-- After its runs are deleted, and before maintain/forget_loans.sql.
delete from _books
where book = $book;
