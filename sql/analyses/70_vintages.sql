-- The stored book of this name, or else the latest run's dataset.
create or replace macro _find_book(book_name) as (
    select
        coalesce(
            max(b.book) filter (where b.options is not null and b.name = book_name),
            arg_max(b.book, e.evaluation) filter (where e.dataset = book_name),
            error(format('no stored book, and no dataset of any run, is named {}', book_name))
        )
    from _books as b
    left join _evaluations as e on b.book = e.book
);

-- Without default dates, a book knows its defaults at one age only: its horizon.
create or replace macro _knows_age(has_default_times, own_horizon, age) as
has_default_times or coalesce(_as_interval(own_horizon)::varchar = to_months(age)::varchar, false);

-- Takes book_id and book, as the view `books` has them.
create or replace macro vintages_books(
    chosen, months := [3, 6, 12], size := '3mo',
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with vintage_books as materialized (
        select
            b.* replace (c.book as dataset),
            row_number() over (order by c.book, b.book) as place
        from _books_alone as b
        inner join query_table(chosen) as c on b.book = c.book_id
        where case
            when list_min(months::integer[]) >= 1 then true
            else error('months must be ages of 1 or more, such as [3, 6, 12]')
        end
    ),

    vintage_sets as materialized (
        select * from _selected('vintage_books', "by", period, as_of, null, weighted)
        where is_dated
    ),

    vintage_loans as (
        select
            struct_pack(key, window_start := _calendar_window(time, size)) as key,
            time, clock, weight,
            case when has_default_times then default_time when y = 1 then time end as default_time
        from _judged_loans('vintage_sets', "by")
        where is_selected
    ),

    vintage_figures as (
        select
            s.key, s.dataset as book, v.key.window_start, v.age as "months", -- noqa: RF06
            v.n, v.n_defaults,
            v.defaulted / nullif(v.total, 0) as default_rate,
            unnest(_as_fields(_as_names("by"), s.by_values)) -- noqa: AL03
        from _defaults_by_age('vintage_loans', list_distinct(months), weighted) as v
        inner join vintage_sets as s on v.key.key = s.key
        where v.n = v.n_loans and _knows_age(s.has_default_times, s.own_horizon, v.age)
    )

    select f.* exclude (key, _filler) from vintage_figures as f
    order by f.key, f.window_start, f.months;

create or replace macro vintages(
    book, months := [3, 6, 12], size := '3mo',
    "by" := null, period := null, as_of := null, horizon := null, weighted := false, mode := null
) as table
    with named_book as materialized (
        select b.* from _books_on(null::date) as b
        where b.book = _find_book(book)
    ),

    the_book as materialized (
        select b.book as book_id, book as "book" -- noqa: RF06
        from named_book as b
        where case
            when not b.is_dated
                then error('vintages need a book with time, and ' || book || ' has none')
            when not list_bool_or(
                list_transform(
                    months::integer[],
                    lambda _age: _knows_age(b.has_default_times, b.own_horizon, _age)
                )
            ) then error('vintages need a book with outcome_time, and ' || book || ' has none')
            else true
        end
    )

    select * from vintages_books(
        'the_book', months := months, size := size,
        "by" := "by", period := period, as_of := as_of, weighted := weighted
    );

comment on macro table vintages is
'The default rate of a book by window of origination and age in months, once all the loans of the
window have reached that age.';
comment on macro table vintages_books is
'vintages for the rows of a table with the columns book_id and book, such as the view books. A book
that cannot answer has no rows.';
