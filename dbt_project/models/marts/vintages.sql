-- A name stands for the stored book, or else for the latest book of that name.
with chosen as (
    select book_id, book from {{ source('history', 'books') }}
    qualify row_number() over (partition by book order by is_stored desc, book_id desc) = 1
)

select book, window_start, "months", n, n_defaults, default_rate
from vintages_books('chosen', size := {{ as_text(var('calendar_window')) }})
