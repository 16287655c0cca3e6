-- Those of the attributes $names that are numbers in the books of a run, or the book of a name.
select n.name
from _books as b
cross join unnest($names::varchar[]) as n (name)
where
    b.name = $book
    or b.book in (
        select e.book from _evaluations as e
        where e.run_id = $run_id or e.dataset = $book
    )
group by n.name
having bool_and(b.attributes[_attribute_place(b.attributes, n.name)].is_number);
