select as_of, max(n_loans) as n_loans from _loads
where book = $book
group by as_of
order by as_of;
