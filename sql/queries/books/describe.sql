-- A stored book as its latest export describes it. The first one creates it.
insert into _books by name
select
    coalesce(max(book), 0) + 1 as book, $name as name, $options as options, $horizon as horizon,
    true as has_default_times, false as has_exposure, false as has_loss, [] as attributes
from _books
having count(*) filter (where _books.name = $name and _books.options is not null) = 0;

update _books
set options = $options, has_exposure = $has_exposure, has_loss = $has_loss, attributes = $attributes
where name = $name and options is not null;
