-- What is left of the books that were deleted.
delete from _loads
where book not in (select b.book from _books as b);

delete from _loans
where book not in (select b.book from _books as b);

delete from _attributes
where book not in (select b.book from _books as b);
