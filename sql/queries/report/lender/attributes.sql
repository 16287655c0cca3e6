-- About how many values each attribute of a book has.
select
    b.attributes[a.attribute].name as name,
    approx_count_distinct(a.number) + approx_count_distinct(a.text) as n_values
from _attributes as a
inner join _books as b on a.book = b.book
where a.book = $book
group by a.attribute, b.attributes
order by a.attribute;
