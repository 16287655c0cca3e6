create or replace view books as
with totals as (
    select
        book,
        count(*) as n_loads,
        min(coalesce(as_of, clock::date)) as first_as_of,
        arg_max(n_loans, load) as n_loans,
        arg_max(n_defaults, load) as n_defaults,
        arg_max(n_left_out, load) as n_left_out
    from _loads
    group by book
)

select
    b.book as book_id, b.name as book, c.is_stored, b.horizon, c.book_as_of as as_of,
    c.clock::date as outcomes_until,
    t.* exclude (book),
    list_transform(b.attributes, lambda attribute: attribute['name']) as attributes,
    b.has_default_times, b.has_exposure, b.has_loss
from _books as b
inner join _books_on(null::date) as c on b.book = c.book
inner join totals as t on b.book = t.book;

create or replace view book_attributes as
with counted as (
    select book, attribute, approx_count_distinct(hash(number, text)) as n_values
    from _attributes
    where known_until is null
    group by book, attribute
)

select
    b.book as book_id, b.name as book,
    b.attributes[a.attribute].name as attribute,
    b.attributes[a.attribute].is_number as is_number,
    a.n_values
from _books as b
inner join counted as a on b.book = a.book;

-- Each book by itself, as a subject for the judge: with no run, only its horizon delays a label.
create or replace view _books_alone as
select
    book, name as dataset,
    null::varchar as calendar_lag, null::bigint as n_resolved, null::date as trained_until
from _books;

-- An attribute as text. A whole number has no fraction.
create or replace macro _attribute_text(number, text) as
coalesce(text, regexp_replace(number::varchar, '\.0$', ''));

create or replace view loans as
with books_now as (
    select * from _on_the_clock('_books_alone', null::date[], null, null, false)
),

named as (
    select a.book, a.pos, a.number, a.text, b.attributes[a.attribute].name as name
    from _attributes as a
    inner join _books as b on a.book = b.book
    where a.known_until is null
),

described as (
    select book, pos, map(list(name), list(_attribute_text(number, text))) as attributes
    from named
    group by book, pos
)

select
    l.book as book_id, l.dataset as book, l.pos, l.id, l.time, l.default_time, l.y,
    l.resolved as mature,
    l.exposure, l.recorded_loss as loss, d.attributes
from _loans_of('books_now') as l
left join described as d on l.book = d.book and l.pos = d.pos;

create or replace view _evaluated_now as
select * from _on_the_clock('_evaluated', null::date[], null, null, false);

create or replace view outcomes as
select run_id, dataset, pos, y, resolved, time, id, book as book_id
from _loans_of('_evaluated_now');

create or replace view _scores as
select *, case when protocol = 'iid' then refit end as split
from _scores_of('_evaluated_now');

create or replace view committed as
select run_id, dataset, split, pos, refit, train_n, score, y, resolved, time, id, book as book_id
from _scores
where counts;

create or replace view arrival_scores as
select
    s.run_id, s.dataset, s.split, s.pos, s.refit, s.train_n, s.score, s.y, s.resolved, s.time, s.id,
    s.book as book_id
from _scores as s
left join _results as x on s.evaluation = x.evaluation
-- The scores of a failed dataset are facts too, so they are shown here.
where
    s.on_arrival
    and _counts_in('arrival', s.run_mode, s.counts, s.on_arrival, 0, x.row_independent);

-- The scores that each run's own mode judges, on loans of any age.
create or replace view _sound_scores as
select s.*
from _scores as s
inner join _results as x on s.evaluation = x.evaluation
where _counts_in(s.run_mode, s.run_mode, s.counts, s.on_arrival, x.n_failures, x.row_independent);

create or replace view judged_scores as
select
    run_id, model, dataset, split, run_mode as mode, book as book_id, pos, id, time, refit, train_n,
    score, y, exposure, loss
from _sound_scores
where is_judged;
