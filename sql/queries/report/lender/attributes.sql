-- About how many values each attribute of a book has.
with counted as (
    select attribute, approx_count_distinct(number) + approx_count_distinct(text) as n_values
    from _attributes
    where book = $book
    group by attribute
)

select b.attributes[c.attribute].name as name, c.n_values
from counted as c
inner join _books as b on b.book = $book
order by c.attribute;
