-- A book gets a clock, default dates, attributes and amounts, and may be loaded again and again.
--
-- A fact is known from the day `known_from` up to the day before `known_until`. Null means from the
-- start, and still. A change closes the old row and appends a new one, so any day can be looked up.

alter table _books rename to _old_books;

-- A stored book has `options`, grows with each load and is found by its name. Any other is one
-- dataset's content, stored once however many runs use it, and is found by its `loans_key`.
create table _books (
    book integer not null,
    name varchar not null,
    loans_key varchar,
    options json,
    horizon varchar,
    has_default_times boolean not null,
    has_exposure boolean not null,
    has_loss boolean not null,
    attributes struct(name varchar, is_number boolean)[] not null
);

-- Every book has at least one load. Outcomes are complete up to `clock`, which is null on a book
-- with no dates. `n_loans` and `n_defaults` are the book's totals after the load. A stored book
-- may gain attributes and amounts, so `contents` says which it had then.
create table _loads (
    book integer not null,
    load integer not null,
    as_of date,
    clock timestamp,
    n_loans bigint not null,
    n_defaults bigint not null,
    n_left_out bigint,
    contents struct(
        has_exposure boolean,
        has_loss boolean,
        attributes struct(name varchar, is_number boolean)[]
    )
);

-- `pos` numbers a book's loans for good. `y` is stored only where there are no default dates.
create table _loans (
    book integer not null,
    pos integer not null,
    id varchar,
    time timestamp,
    default_time timestamp,
    y tinyint,
    exposure double,
    loss double,
    known_from date,
    known_until date
);

-- A row for each value that is not missing. `attribute` is its place in `_books.attributes`, from
-- 1. Rows are written attribute by attribute, so that a query about one skips the others.
create table _attributes (
    book integer not null,
    attribute smallint not null,
    pos integer not null,
    number double,
    text varchar,
    known_from date,
    known_until date
);

insert into _books by name
select
    b.book, b.horizon, b.fingerprint as loans_key,
    coalesce(arg_min(e.dataset, e.evaluation), b.fingerprint) as name,
    false as has_default_times, false as has_exposure, false as has_loss, [] as attributes
from _old_books as b
left join _evaluations as e on b.book = e.book
group by b.book, b.horizon, b.fingerprint
order by b.book;

insert into _loads by name
select b.book, 1 as load, arg_max(o.time, o.pos) as clock, b.n_rows as n_loans, b.n_defaults
from _old_books as b
inner join _outcomes as o on b.book = o.book
group by b.book, b.n_rows, b.n_defaults
order by b.book;

insert into _loans by name
select * from _outcomes;

alter table _runs rename to _old_runs;

-- `format` is that of the release which started the run, and so made its `model_fingerprint`.
create table _runs (
    run_id varchar not null,
    model varchar not null,
    protocol varchar not null,
    status varchar not null,
    started_at timestamp not null,
    ended_at timestamp,
    keep varchar not null,
    on_error varchar,
    frame varchar,
    score_kind varchar,
    grades varchar[],
    trained_until date,
    is_partial boolean,
    parents struct(run_id varchar, weight double)[],
    datasets varchar[] not null,
    fleet_size bigint not null,
    model_fingerprint varchar,
    params json,
    tags json,
    versions json not null,
    format integer not null
);

-- What changes a run's score. The views show each column of this table without naming it.
create table _settings (
    run_id varchar not null,
    mode varchar,
    lag bigint,
    calendar_lag varchar,
    refit_every varchar,
    train_window varchar,
    start date,
    k_refit bigint,
    min_defaults bigint,
    max_lag_frac double,
    train_frac double,
    n_seeds bigint,
    max_n bigint
);

insert into _settings by name
select
    run_id, mode, lag, calendar_lag, k_refit, min_defaults, max_lag_frac, train_frac, n_seeds, max_n
from _old_runs;

insert into _runs by name
select
    run_id, model, protocol, status, started_at, ended_at, keep, on_error, frame, score_kind,
    datasets, fleet_size, model_fingerprint, versions, 1 as format
from _old_runs;

alter table _evaluations rename to _old_evaluations;

-- One run on one dataset. It has an `error` and no book if the dataset could not be loaded.
-- Under a lag in rows, only the first `n_resolved` labels are known by the end of the stream.
-- An import to a stored book keeps in `import_options` what the next one need not be told again.
create table _evaluations (
    evaluation integer not null,
    run_id varchar not null,
    dataset varchar not null,
    kind varchar not null,
    book integer,
    fingerprint varchar,
    features varchar[],
    trusted varchar[],
    -- On a stored book, a hash of the rows of the call that is repeated before the run is extended.
    sample_digest varchar,
    max_n bigint,
    lag_effective bigint,
    n_resolved bigint,
    n_refits bigint not null,
    error varchar,
    known_from date,
    import_options json
);

insert into _evaluations by name
select e.*, b.fingerprint
from _old_evaluations as e
left join _old_books as b on e.book = b.book
order by e.evaluation;

alter table _refits rename to _old_refits;

-- A refit trained on `train_n` loans, from `train_start` up to but not including `train_stop`, of
-- which the youngest was made at `train_until`. On a calendar it has a `refit_date`.
create table _refits (
    evaluation integer not null,
    refit integer not null,
    refit_date date,
    train_start integer,
    train_stop integer,
    train_until timestamp,
    train_n integer not null,
    train_defaults integer not null,
    first_arrival integer,
    error varchar,
    seconds double not null,
    row_independent boolean
);

insert into _refits by name
select
    f.*,
    case when r.protocol = 'stream' then 0 end as train_start,
    case when r.protocol = 'stream' then f.train_n end as train_stop,
    case when r.protocol = 'stream' then o.time end as train_until
from _old_refits as f
inner join _evaluations as e on f.evaluation = e.evaluation
inner join _runs as r on e.run_id = r.run_id
left join _outcomes as o on e.book = o.book and f.train_n - 1 = o.pos
order by f.evaluation, f.refit;

-- A label is no fact: it follows from the loan, the horizon and the clock.
alter table _committed drop column y;

-- Set on the scores that were added to a run after a later load. A loan gets all of its scores at
-- once, so this dates its superseded ones too.
alter table _committed add column known_from date;

-- Tells apart the runs that were judged on different loans of one book.
alter table _results add column judged_loans varchar;

drop table _old_books;
drop table _old_runs;
drop table _old_evaluations;
drop table _old_refits;
drop table _outcomes;
