select
    book, as_of, outcomes_until,
    $n_new::bigint as n_new, $n_changed::bigint as n_changed, $n_unchanged::bigint as n_unchanged,
    $n_not_applied::bigint as n_not_applied, n_loans, n_defaults
from books
where book_id = $book;
